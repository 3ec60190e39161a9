#include "torch/swap.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "python/wheel.hpp"
#include "util/url.hpp"

namespace zludapack::torch {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f";

struct Tag {
  std::string name;
  std::map<std::string, std::string> attributes;
};

/// Reads a page's tags, and skips its text and comments.
class TagReader {
 public:
  explicit TagReader(std::string_view page) : rest_(page) {}

  std::optional<Tag> next() {
    for (take_until("<"); accept("<!--"); take_until("<"))
      rest_.remove_prefix(std::min(rest_.find("-->"), rest_.size()));
    if (!accept("<")) return std::nullopt;
    Tag tag{lower(take_until(" \t\r\n\f>"))};
    for (skip_space(); !accept(">"); skip_space()) {
      // Half a link may have lost its hash, or a part of its name.
      if (rest_.empty()) return std::nullopt;
      const std::string name = lower(take_until(" \t\r\n\f>="));
      skip_space();
      tag.attributes.try_emplace(name, accept("=") ? take_value() : "");
    }
    return tag;
  }

 private:
  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_until(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpace), rest_.size())); }

  std::string take_value() {
    skip_space();
    const std::string_view quote = accept("\"") ? "\"" : accept("'") ? "'" : "";
    std::string value = trim(take_until(quote.empty() ? " \t\r\n\f>" : quote));
    accept(quote);
    for (const auto& [entity, character] : {std::pair("&#43;", "+"), {"&#x2B;", "+"}, {"&#x2b;", "+"}, {"&amp;", "&"}})
      value = replace_all(std::move(value), entity, character);
    return value;
  }

  std::string_view rest_;
};

/// A page from the network may not lead to a file on this PC.
bool may_lead_to(const std::string& page_url, const std::string& url) {
  return url.starts_with("https:") || url.starts_with("http:") ||
         (url.starts_with("file:") && lower(page_url).starts_with("file:"));
}

std::optional<Digest> hash_in(const std::string& fragment) {
  for (const auto& part : split(fragment, '&')) {
    if (part.starts_with("sha256=")) return Digest::parse(part);
  }
  return std::nullopt;
}

std::optional<int> fit_of(const std::string& file, const WantedWheel& wanted, const Version& python) {
  if (wanted.is_source)
    return file == fmt::format("{}-{}{}", wanted.package, wanted.version, python::kSourceEnding) ? std::optional(0)
                                                                                                 : std::nullopt;
  const auto name = python::WheelName::parse(file);
  return name && name->package == wanted.package && name->version == wanted.version ? name->fit(python) : std::nullopt;
}

struct Link {
  std::string name;
  std::string url;
  std::optional<Digest> sha256;
  bool is_pinned = false;
  int fit = 0;

  auto rank() const { return std::tuple(is_pinned, fit, sha256.has_value()); }
};

}  // namespace

std::string index_page_url(const std::string& index, const std::string& package) {
  return fmt::format("{}/{}/", index.substr(0, index.find_last_not_of('/') + 1), package);
}

std::string flat_page_url(const std::string& index) {
  return index.ends_with('/') || has_text(lower(url_file_name(index)), ".htm") ? index : index + "/";
}

bool lists_wheels(std::string_view page) {
  const std::string text = lower(page);
  return has_text(text, ".whl") || has_text(text, python::kSourceEnding);
}

std::optional<std::string> newest_listed(std::string_view page, const std::string& page_url, const Version& python) {
  const std::string text = decode_text(page);
  std::optional<python::PackageVersion> newest;
  TagReader reader(text);
  while (auto tag = reader.next()) {
    if (!lists_wheels(tag->attributes["href"])) continue;
    const auto name = python::WheelName::parse(url_file_name(url_join(page_url, tag->attributes["href"])));
    const auto version = name && name->fit(python) ? python::PackageVersion::parse(name->version) : std::nullopt;
    if (version && (!newest || *newest < *version)) newest = version;
  }
  if (!newest) return std::nullopt;
  newest->local.clear();
  return newest->normal_form();
}

IndexedWheel find_wheel(std::string_view page, const std::string& page_url, const WantedWheel& wanted,
                        const Version& python, const catalog::TorchFacts& facts) {
  const std::string text = decode_text(page);
  std::optional<std::string> base;
  std::optional<Link> best;
  TagReader reader(text);
  while (auto tag = reader.next()) {
    const std::string& href = tag->attributes["href"];
    if (tag->name == "base" && !base && !href.empty()) base = url_join(page_url, href);
    if (tag->name != "a" || !lists_wheels(href)) continue;
    const size_t mark = std::min(href.find('#'), href.size());
    Link link{.url = url_join(base.value_or(page_url), replace_all(href.substr(0, mark), " ", "%20"))};
    if (!may_lead_to(page_url, link.url)) continue;
    link.name = url_file_name(link.url);
    const auto fit = fit_of(link.name, wanted, python);
    if (!fit || !is_bare_name(link.name)) continue;
    const catalog::WheelPin* pin = facts.find_pin(link.name);
    link.fit = *fit;
    link.is_pinned = pin != nullptr;
    link.sha256 = link.is_pinned ? pin->sha256 : hash_in(trim(href.substr(mark), "#"));
    if (!best || link.rank() > best->rank()) best = link;
  }
  if (!best && !text.empty() && !lists_wheels(text) && !has_text(lower(text), "links for")) {
    throw Error(Fault::Network, "network", public_url(page_url) + " is a web page, and not a list of wheels",
                Fix("sign in to your network if it asks you to")
                    .or_else(to_pass("name another index with", {"--torch-index", "URL"})));
  }
  if (!best) {
    throw Error(Fault::Unsuitable, "wheel-missing",
                fmt::format("{} lists no wheel of {} {} for Python {} on Windows", public_url(page_url), wanted.package,
                            wanted.version, python.first(2).str()),
                wanted.is_companion ? Fix("install that version of it with pip first")
                                    : to_pass("choose another version with", {"--torch", "VERSION"}));
  }
  return {best->name, best->url, best->sha256, best->is_pinned};
}

}  // namespace zludapack::torch
