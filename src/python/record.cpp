#include "python/record.hpp"

namespace zludapack::python {
namespace {

Strings csv_fields(std::string_view line) {
  Strings fields(1);
  bool quoted = false;
  char previous = '\0';
  for (const char c : line) {
    if (c == '"') {
      if (!quoted && previous == '"') fields.back() += c;
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      if (fields.size() == 3) break;
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
    previous = c;
  }
  fields.resize(3);
  return fields;
}

std::string csv_field(const std::string& text) {
  return text.find_first_of(",\"") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

RecordRow RecordRow::of(const std::string& path, const Content& content) {
  return {path, record_hash(content.digest()), content.size};
}

Record::Record(std::string_view text) {
  for (const auto& line : split(decode_text(text), '\n')) {
    const Strings fields = csv_fields(line);
    rows_.push_back({replace_all(fields[0], "\\", "/"), trim(fields[1], "= "), parse_number(trim(fields[2]))});
    positions_[fold_case(rows_.back().path)] = rows_.size() - 1;
  }
}

const RecordRow* Record::find(std::string_view path) const {
  const auto at = positions_.find(fold_case(path));
  return at == positions_.end() ? nullptr : &rows_[at->second];
}

std::string format_record(const std::vector<RecordRow>& rows) {
  std::string text;
  for (const auto& row : rows) {
    text += csv_field(row.path) + "," + row.hash + "," + (row.size ? std::to_string(*row.size) : "") + "\n";
  }
  return text;
}

std::string record_hash(const Digest& digest) { return "sha256=" + digest.base64(); }

std::optional<Digest> parse_record_hash(const std::string& text) {
  constexpr std::string_view kPrefix = "sha256=";
  return text.starts_with(kPrefix) ? Digest::of_base64(text.substr(kPrefix.size())) : std::nullopt;
}

}  // namespace zludapack::python
