#include "util/path.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "util/text.hpp"

namespace zludapack::inline util {
namespace {

bool is_device_name(std::string_view part) {
  constexpr auto kDevices = std::to_array<std::string_view>({"con", "prn", "aux", "nul", "conin$", "conout$"});
  const std::string stem = lower(trim(part.substr(0, part.find('.')), " "));
  if (!stem.starts_with("com") && !stem.starts_with("lpt")) return contains(kDevices, stem);
  const std::string number = stem.substr(3);
  return (number.size() == 1 && parse_number(number)) || number == "¹" || number == "²" || number == "³";
}

std::optional<std::string_view> part_problem(std::string_view part) {
  if (part.empty()) return "is absolute or has an empty part";
  if (part == "..") return "leads out of its folder";
  if (part.size() > 255) return "has a part longer than 255 bytes";
  if (part.back() == '.' || part.back() == ' ') return "has a part that ends in a dot or a space";
  if (is_device_name(part)) return "uses the name of a Windows device";
  return std::nullopt;
}

std::string with_native_separators(std::string text) {
  std::ranges::replace(text, '/', kPathSeparator);
  return text;
}

bool is_drive(std::string_view text) { return kPathSeparator == '\\' && text.size() == 2 && text[1] == ':'; }

}  // namespace

RelPath::RelPath(std::string text) : text_(std::move(text)) {
  if (const auto reason = problem(text_)) {
    throw Error(Fault::BadData, "unsafe-path", fmt::format("the path \"{}\" {}", text_.substr(0, 200), *reason),
                "do not use this file; ask whoever made it for one without that path");
  }
}

std::optional<std::string_view> RelPath::problem(std::string_view text) {
  if (text.size() > kMaxLength) return "is longer than 1024 bytes";
  if (!is_utf8(text)) return "is not UTF-8";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) return "has a control character";
  }
  if (text.find_first_of("<>:\"|?*\\") != std::string_view::npos) return "has a character that Windows forbids";
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('/', start), text.size());
    if (const auto reason = part_problem(text.substr(start, end - start))) return reason;
    start = end + 1;
  }
  return std::nullopt;
}

std::string RelPath::display() const { return with_native_separators(text_); }

std::string RelPath::key() const { return fold_case(text_); }

std::string RelPath::name() const { return text_.substr(text_.rfind('/') + 1); }

std::optional<RelPath> RelPath::parent() const {
  const size_t slash = text_.rfind('/');
  if (slash == std::string::npos) return std::nullopt;
  RelPath result = *this;
  result.text_.resize(slash);
  return result;
}

std::optional<RelPath> RelPath::below(const RelPath& folder) const {
  if (!key().starts_with(folder.key() + "/")) return std::nullopt;
  size_t start = 0;
  for (auto parts = std::ranges::count(folder.text_, '/'); parts >= 0; --parts) start = text_.find('/', start) + 1;
  return RelPath(text_.substr(start));
}

bool is_bare_name(std::string_view text) { return !RelPath::problem(text) && !contains(text, '/'); }

Path::Path(std::string_view text) : text_(text) {
  std::ranges::replace(text_, kPathSeparator, '/');
  while (text_.size() > 1 && text_.back() == '/') text_.pop_back();
  if (is_drive(text_)) text_ += '/';
}

std::string Path::display() const { return with_native_separators(text_); }

bool Path::is_absolute() const { return text_.starts_with('/') || is_drive(std::string_view(text_).substr(0, 2)); }

std::string Path::name() const { return text_.substr(text_.rfind('/') + 1); }

Path Path::parent() const {
  const size_t slash = text_.rfind('/');
  return Path(slash == std::string::npos ? "." : text_.substr(0, std::max<size_t>(slash, 1)));
}

std::optional<std::string> Path::below(const Path& folder) const {
  const std::string prefix = folder.text_.ends_with('/') ? folder.text_ : folder.text_ + "/";
  if (text_.size() <= prefix.size() || !same_name(text_.substr(0, prefix.size()), prefix)) return std::nullopt;
  return text_.substr(prefix.size());
}

Path Path::operator/(std::string_view tail) const {
  return Path(text_ + (text_.ends_with('/') ? "" : "/") + std::string(tail));
}

}  // namespace zludapack::inline util
