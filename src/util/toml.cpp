#include "util/toml.hpp"

#include <fmt/format.h>

#include <numeric>
#include <sstream>
#include <utility>

#include "util/toml_library.hpp"

namespace zludapack::inline util {
namespace {

struct Document {
  toml::table root;
  std::string file;
};

Error problem_at(const std::string& file, size_t line, std::string_view problem, const Fix& fix) {
  return {Fault::Usage, "bad-manifest", fmt::format("{}:{}: {}", file, std::max<size_t>(line, 1), problem), fix};
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

/// toml++ bounds nested values but not dotted keys, and recurses once for each dot.
void refuse_endless_keys(std::string_view text, const std::string& file) {
  size_t line = 1;
  size_t dots = 0;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    dots = c == '\n' || c == '=' ? 0 : dots + (c == '.' ? 1 : 0);
    if (dots > 256) throw problem_at(file, line, "more than 256 dots in one key or value", "shorten that line");
  }
}

}  // namespace

struct TomlValue::Node {
  std::shared_ptr<const Document> document;
  const toml::node* value;
  std::string key;

  TomlValue child(const toml::node& node, std::string name) const {
    return TomlValue(std::make_shared<Node>(Node{document, &node, std::move(name)}));
  }
};

TomlValue TomlValue::parse(std::string_view text, const std::string& file) {
  if (!is_utf8(text) || contains(text, '\0')) {
    throw Error(Fault::Usage, "bad-manifest", file + " is not UTF-8 text", "save it again with the encoding UTF-8");
  }
  refuse_endless_keys(text, file);
  try {
    const auto document = std::make_shared<Document>(Document{toml::parse(text), file});
    return TomlValue(std::make_shared<Node>(Node{document, &document->root, ""}));
  } catch (const toml::parse_error& error) {
    throw problem_at(file, error.source().begin.line, error.description(),
                     "correct that line; text goes in straight quotes, and a Windows path in 'single' ones");
  }
}

std::string TomlValue::table_text() const {
  std::ostringstream text;
  text << *node_->value->as_table();
  return text.str();
}

std::optional<TomlValue> TomlValue::find(std::string_view key) const {
  if (!node_->value->is_table()) fail("must be a table");
  const toml::node* value = node_->value->as_table()->get(key);
  if (value == nullptr) return std::nullopt;
  return node_->child(*value, node_->key.empty() ? std::string(key) : fmt::format("{}.{}", node_->key, key));
}

TomlValue TomlValue::at(std::string_view key) const {
  if (auto value = find(key)) return *value;
  fail(fmt::format("lacks the key \"{}\"", key), fmt::format("add a line \"{} = ...\" there", key));
}

Strings TomlValue::keys() const {
  if (!node_->value->is_table()) fail("must be a table");
  Strings keys;
  for (const auto& entry : *node_->value->as_table()) keys.emplace_back(entry.first.str());
  return keys;
}

void TomlValue::allow_keys(const Strings& allowed) const {
  for (const auto& key : keys()) {
    if (contains(allowed, key)) continue;
    const auto distance = [&](const std::string& known) { return edit_distance(lower(key), known); };
    const std::string& nearest = *std::ranges::min_element(allowed, {}, distance);
    at(key).fail("is not a known key", distance(nearest) <= 2 ? fmt::format("did you mean \"{}\"?", nearest)
                                                              : "the keys here are " + join(allowed, ", "));
  }
}

bool TomlValue::is_text() const { return node_->value->is_string(); }

std::string TomlValue::text() const {
  if (!is_text()) fail("must be text", "put the value in quotes");
  return node_->value->as_string()->get();
}

int64_t TomlValue::number(int64_t least, int64_t most) const {
  const auto* number = node_->value->as_integer();
  if (number == nullptr || number->get() < least || number->get() > most) {
    fail(fmt::format("must be a whole number from {} to {}, without quotes", least, most));
  }
  return number->get();
}

bool TomlValue::flag() const {
  if (!node_->value->is_boolean()) fail("must be true or false, without quotes");
  return node_->value->as_boolean()->get();
}

std::vector<TomlValue> TomlValue::items() const {
  if (!node_->value->is_array()) fail("must be a list", "write the values in [brackets], or the table as [[name]]");
  std::vector<TomlValue> items;
  for (const auto& item : *node_->value->as_array()) items.push_back(node_->child(item, node_->key));
  return items;
}

Strings TomlValue::texts() const {
  Strings texts;
  for (const auto& item : items()) texts.push_back(item.text());
  return texts;
}

std::string TomlValue::text_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->text() : "";
}

Strings TomlValue::texts_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->texts() : Strings();
}

std::vector<TomlValue> TomlValue::items_at(std::string_view key) const {
  const auto value = find(key);
  return value ? value->items() : std::vector<TomlValue>();
}

void TomlValue::fail(const std::string& problem, const Fix& fix) const {
  const std::string subject = node_->key.empty() ? "the file" : '"' + node_->key.substr(0, 100) + '"';
  throw problem_at(node_->document->file, node_->value->source().begin.line, subject + " " + problem, fix);
}

}  // namespace zludapack::inline util
