#include "python/project.hpp"

#include "error/error.hpp"
#include "python/app_python.hpp"

namespace zludapack::python {
namespace {

constexpr size_t kMostCodeFiles = 5000;

/// A name with one of these words is for another system, or for the app's developers.
bool is_for_others(const std::string& name) {
  const Strings others = split(
      "amd apple cpu dev directml dml doc docker docs ipex linux lint mac macos npu rocm runpod test tests vulkan xpu",
      ' ');
  const Strings words = split(replace_all(replace_all(lower(name), "-", "."), "_", "."), '.');
  return std::ranges::any_of(words, [&](const std::string& word) { return contains(others, word); });
}

/// Calls `visit` for each .py file until it returns true, and returns whether it did.
bool any_code_file(const Path& folder, int depth, const std::function<bool(const Path&)>& visit) {
  std::vector<FolderEntry> entries;
  try_to([&] { entries = read_folder(folder); });
  const auto has = [&](std::string_view glob) {
    return std::ranges::any_of(entries, [&](const FolderEntry& entry) { return matches_glob(glob, entry.name); });
  };
  if (has("pyvenv.cfg") || has("python.exe")) return false;
  return std::ranges::any_of(entries,
                             [&](const FolderEntry& entry) {
                               return matches_glob("*.py", entry.name) && visit(folder / entry.name);
                             }) ||
         (depth > 0 && std::ranges::any_of(entries, [&](const FolderEntry& entry) {
            return entry.info.kind == FileKind::Folder && !entry.name.starts_with('.') &&
                   any_code_file(folder / entry.name, depth - 1, visit);
          }));
}

/// Calls `visit` with the text of each until it returns true, or until it has read enough to judge by.
void read_code(const Path& folder, const std::function<bool(const std::string&)>& visit) {
  size_t files = 0;
  any_code_file(folder, 5, [&](const Path& file) {
    std::string code;
    try_to([&] { code = "\n" + read_text(file).value_or(""); });
    return visit(code) || ++files == kMostCodeFiles;
  });
}

Strings lines_in(const Path& file) {
  std::string text;
  try_to([&] { text = read_text(file).value_or(""); });
  return split(text, '\n');
}

bool has_line(const Path& file, std::string_view start) {
  return std::ranges::any_of(lines_in(file),
                             [&](const std::string& line) { return replace_all(line, " ", "").starts_with(start); });
}

/// Some apps call their own installer setup.py.
bool has_setup_script(const Path& folder) { return has_line(locate(folder, "setup.py"), "fromsetuptoolsimport"); }

void add_lists(const Path& folder, const std::string& below, std::string_view glob, Strings& files) {
  for (const auto& name : list_folder(folder / below, glob)) {
    if (!is_for_others(name)) files.push_back(below + name);
  }
}

}  // namespace

Strings requirement_files_in(const Path& folder) {
  if (const Path usual = locate(folder, "requirements.txt"); is_file(usual)) return {usual.name()};
  if (const Path project = locate(folder, "pyproject.toml"); has_line(project, "dependencies=["))
    return {project.name()};
  Strings files;
  add_lists(folder, "", "requir*.txt", files);
  if (const Path lists = locate(folder, "requirements"); files.empty() && is_folder(lists)) {
    add_lists(folder, lists.name() + "/", "*.txt", files);
    for (const auto& inner : open_subfolders(lists))
      add_lists(folder, inner.below(folder).value() + "/", "*.txt", files);
  }
  if (files.empty() && has_setup_script(folder)) files.push_back(locate(folder, "setup.py").name());
  return files;
}

bool holds_code(const Path& folder) {
  return any_code_file(folder, 3, [](const Path&) { return true; });
}

bool is_package(const Path& folder) {
  const Path project = locate(folder, "pyproject.toml");
  return has_setup_script(folder) || (has_line(project, "[build-system]") && has_line(project, "[project]"));
}

std::set<std::string> modules_imported_in(const Path& folder) {
  std::set<std::string> modules;
  read_code(folder, [&](const std::string& code) {
    for (const std::string_view start : {"\nimport ", "\nfrom "}) {
      for (size_t at = code.find(start); at != std::string::npos; at = code.find(start, at + 1)) {
        const size_t from = at + start.size();
        const std::string line = code.substr(from, code.find('\n', from) - from);
        for (const auto& name : start == "\nfrom " ? Strings{line} : split(line, ','))
          modules.insert(name.substr(0, name.find_first_of(" .;\r")));
      }
    }
    return false;
  });
  return modules;
}

bool code_mentions(const Path& folder, const Strings& texts) {
  bool is_found = false;
  read_code(folder, [&](const std::string& code) {
    return is_found = std::ranges::any_of(texts, [&](const std::string& text) { return has_text(code, text); });
  });
  return is_found;
}

Strings empty_submodules_in(const Path& folder) {
  Strings empty;
  for (const auto& line : lines_in(locate(folder, ".gitmodules"))) {
    const Strings sides = split(line, '=');
    if (sides.size() == 2 && sides[0] == "path" && !RelPath::problem(sides[1]) &&
        list_folder(locate(folder, sides[1])).empty())
      empty.push_back(sides[1]);
  }
  return empty;
}

std::map<std::string, std::string> requirement_texts(const Path& folder, const Strings& files) {
  std::map<std::string, std::string> texts;
  for (Strings unread = files; !unread.empty(); unread.erase(unread.begin())) {
    const Path file = real_path(folder.resolve(Path(unread[0])));
    const std::string name = file.below(real_path(folder)).value_or(file.str());
    if (texts.contains(name) || !is_file(file)) continue;
    Strings lines = lines_in(file);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
    for (const auto& word : split(join(lines, " "), ' ')) {
      const std::string named = trim(word.substr(word.starts_with("-r") ? 2 : word.rfind('=') + 1), "\"'[],");
      if (matches_glob("**.txt", named) && !has_text(named, "://"))
        unread.push_back(file.parent().resolve(Path(replace_all(named, "\\", "/"))).str());
    }
    texts[name] = join(lines, "\n");
  }
  return texts;
}

}  // namespace zludapack::python
