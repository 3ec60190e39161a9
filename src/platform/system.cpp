#include "platform/system.hpp"

#include "platform/files.hpp"

namespace zludapack::inline platform {
namespace {

constexpr std::string_view kNamePlaceholder = "%USERNAME%";

std::string_view home_placeholder() { return kPathSeparator == '/' ? "~" : "%USERPROFILE%"; }

std::string home_folder() {
  return Path(variable(kPathSeparator == '/' ? "HOME" : "USERPROFILE").value_or("")).display();
}

/// Only where the match ends a part of a path: "bob" is not in "bobcat". A `whole` one must also start the path.
std::string replace_parts(std::string text, const std::string& part, std::string_view placeholder, bool whole) {
  for (size_t at = lower(text).find(lower(part)); at != std::string::npos; at = lower(text).find(lower(part), at + 1)) {
    const bool starts_path = at == 0 || contains(std::string_view(" \"'(=;,"), text[at - 1]);
    const std::string next = text.substr(at + part.size(), 2);
    const bool goes_on = is_word(next.substr(0, 1), "_-") || (next.size() == 2 && is_word(next, "._-"));
    if (!goes_on && (starts_path || !whole)) text.replace(at, part.size(), placeholder);
  }
  return text;
}

}  // namespace

bool is_switched_on(const std::string& name) {
  return !has_name({"", "0", "false", "no", "off"}, trim(variable(name).value_or("")));
}

std::vector<Path> search_path() {
  std::vector<Path> folders;
  for (const auto& entry : split(variable("PATH").value_or(""), kPathListSeparator))
    folders.push_back(typed_path(entry));
  return folders;
}

std::optional<Path> find_on_path(const std::string& program) {
  for (const auto& folder : search_path()) {
    if (is_file(folder / program)) return folder / program;
    if (windows_system_folder() && is_file(folder / (program + ".exe"))) return folder / (program + ".exe");
  }
  return std::nullopt;
}

bool is_own_program(const Path& path) {
  static const Path own = real_path(own_program());
  return same_name(path.name(), own.name()) && real_path(path) == own;
}

Path typed_path(std::string_view text) {
  std::string path = replace_all(trim(text, "\" \t\r\n"), kNamePlaceholder, user_name());
  // cmd passes on the single quotes that PowerShell needs around a `$`.
  if (path.size() > 2 && path.starts_with('\'') && path.ends_with('\'')) path = path.substr(1, path.size() - 2);
  const std::string home(home_placeholder());
  if (path == home || path.starts_with(home + kPathSeparator)) path.replace(0, home.size(), home_folder());
  return Path(path);
}

std::string hide_user(std::string text) {
  if (home_folder().size() > 3) text = replace_parts(std::move(text), home_folder(), home_placeholder(), true);
  if (user_name().empty()) return text;
  return replace_parts(std::move(text), kPathSeparator + user_name(), kPathSeparator + std::string(kNamePlaceholder),
                       false);
}

}  // namespace zludapack::inline platform
