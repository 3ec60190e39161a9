#include "python/start_script.hpp"

#include "error/error.hpp"
#include "platform/disk.hpp"
#include "platform/system.hpp"

namespace zludapack::python {

StartScript::StartScript(Path path, const std::string& text) : path_(std::move(path)) {
  for (const auto& whole : split(text, '\n')) {
    const std::string line = trim(whole, "@ \t");
    std::string folded = replace_all(fold_case(line), "\t", " ");
    if (folded.starts_with("rem ") || folded.starts_with("::") || folded.starts_with("echo ")) continue;
    if (const size_t equals = line.find('='); folded.starts_with("set ") && equals != std::string::npos) {
      variables_[lower(trim(line.substr(4, equals - 4), " \""))] = expanded(trim(line.substr(equals + 1), " \""));
    } else if (const size_t end = lower(line).find("python.exe"); end != std::string::npos) {
      const bool is_quoted = std::ranges::count(line.substr(0, end), '"') % 2 == 1;
      const size_t start = line.find_last_of(is_quoted ? "\"" : " \t", end) + 1;
      programs_.push_back(expanded(line.substr(start, end - start)));
    }
    for (const char* separator : {"%~dp0%", "%~dp0", "\\"}) folded = replace_all(folded, separator, "/");
    text_ += replace_all(folded, "=\"", "=") + "\n";
  }
}

std::string StartScript::expanded(std::string text) const {
  constexpr size_t kLongest = 8191;  // as in cmd
  for (const char* own : {"%~dp0", "%~DP0"}) text = replace_all(text, own, "%cd%/");
  std::string result;
  size_t at = 0;
  for (size_t open = text.find('%'); open != std::string::npos && result.size() < kLongest; open = text.find('%', at)) {
    const size_t close = text.find('%', open + 1);
    if (close == std::string::npos) break;
    const std::string name = lower(text.substr(open + 1, close - open - 1));
    result += text.substr(at, open - at);
    if (name == "cd") {
      result += path_.parent().str();
    } else if (variables_.contains(name)) {
      result += variables_.at(name);
    } else if (name != "path" && is_word(name, "_")) {
      result += variable(upper(name)).value_or("");
    }
    at = close + 1;
  }
  return result + replace_all(text.substr(at), "%", "");
}

Path StartScript::folder_at(const std::string& text) const {
  Path folder = absolute(path_.parent().resolve(Path(replace_all(trim(text, " \""), "\\", "/"))));
  if (same_name(folder.name(), "python.exe")) folder = folder.parent();
  if (same_name(folder.name(), "Scripts")) folder = folder.parent();
  const auto inside = folder.below(path_.parent());
  return inside && !RelPath::problem(*inside) ? locate(path_.parent(), *inside) : folder;
}

bool StartScript::has_words(const std::string& words) const {
  constexpr std::string_view kEdges = "/=\";() \n";
  for (size_t at = text_.find(words); at != std::string::npos; at = text_.find(words, at + 1)) {
    if (contains(kEdges, text_[at - 1]) && contains(kEdges, text_[at + words.size()])) return true;
  }
  return false;
}

bool StartScript::names(const Path& path, const Path& from) const {
  const auto has_folder = [&](const std::string& name) {
    constexpr std::string_view kEdges = "/=\";) \n";
    for (size_t at = text_.find(name); at != std::string::npos; at = text_.find(name, at + 1)) {
      const char before = text_[at - 1];
      const char after = text_[at + name.size()];
      const bool in_path = before == '/' || after == '/' || std::string_view(text_).substr(0, at).ends_with("dir=");
      if (contains(kEdges, before) && contains(kEdges, after) && in_path) return true;
    }
    return false;
  };
  const Strings parts = split(fold_case(path.below(from).value_or("")), '/');
  return !parts.empty() && std::ranges::all_of(parts, has_folder);
}

std::optional<Path> StartScript::folder_in(const std::string& variable) const {
  const auto found = variables_.find(lower(variable));
  if (found == variables_.end() || found->second.empty() || !is_utf8(found->second)) return std::nullopt;
  return folder_at(found->second);
}

std::vector<Path> StartScript::folders() const {
  Strings texts = programs_;
  for (const auto& [name, value] : variables_) std::ranges::copy(split(value, ';'), std::back_inserter(texts));
  std::vector<Path> folders;
  for (const auto& text : texts) {
    if (!text.empty() && is_utf8(text)) try_to([&] { folders.push_back(folder_at(text)); });
  }
  return folders;
}

std::vector<StartScript> scripts_in(const Path& folder) {
  std::vector<StartScript> scripts;
  try_to([&] {
    for (const auto& name : list_folder(folder)) {
      if ((!matches_glob("*.bat", name) && !matches_glob("*.cmd", name)) || same_name(name, kLauncherName)) continue;
      try_to([&] { scripts.emplace_back(folder / name, read_text(folder / name, kMiB).value_or("")); });
    }
  });
  return scripts;
}

}  // namespace zludapack::python
