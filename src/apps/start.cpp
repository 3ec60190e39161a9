#include "apps/start.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"
#include "python/app_python.hpp"
#include "util/toml.hpp"

namespace zludapack::apps {
namespace {

/// It goes into the launcher as Python code.
bool is_function_name(const std::string& text) {
  const Strings halves = split(text, ':');
  const auto is_dotted = [](const std::string& half) {
    const Strings names = split(half, '.');
    return join(names, ".") == half && std::ranges::all_of(names, [](const std::string& name) {
             return is_word(name, "_") && !parse_number(name.substr(0, 1));
           });
  };
  return halves.size() == 2 && join(halves, ":") == text && std::ranges::all_of(halves, is_dotted);
}

bool has_word_of(std::string name, std::string_view words) {
  std::ranges::replace_if(name, [](char c) { return has_text("-./:", std::string(1, c)); }, '_');
  const Strings wanted = split(words, ' ');
  return std::ranges::any_of(split(lower(name), '_'), [&](const std::string& word) { return contains(wanted, word); });
}

bool is_interface(const std::string& start) {
  const std::string name = is_function(start) ? start.substr(0, start.find(':')) : Path(start).name();
  return has_word_of(name, "app gui ui webui web server gradio demo launch launcher main run start");
}

bool is_chore(const std::string& name) {
  return has_word_of(name,
                     "setup install installer uninstall update download build test tests conftest config cog init "
                     "utils version click convert");
}

bool looks_runnable(const Path& script) {
  std::string code;
  try_to([&] { code = read_text(script).value_or(""); });
  return has_text(code, "__main__") || has_text(code, ".launch(");
}

Strings declared_functions(const Path& folder) {
  Strings functions;
  try_to([&] {
    const TomlValue project =
        TomlValue::parse(read_text(locate(folder, "pyproject.toml")).value_or(""), "pyproject.toml").at("project");
    for (const char* key : {"gui-scripts", "scripts"}) {
      const auto table = project.find(key);
      for (const auto& name : table ? table->keys() : Strings()) {
        const std::string function = replace_all(table->text_at(name), " ", "");
        if (is_function_name(function) && !contains(functions, function)) functions.push_back(function);
      }
    }
  });
  return functions;
}

Strings scripts_of(const Path& folder) {
  Strings scripts = list_folder(folder, "*.py");
  std::erase_if(scripts, [](const std::string& name) { return is_chore(name) || !is_bare_name(name); });
  return scripts;
}

}  // namespace

std::string checked_start(const Path& folder, const std::string& typed) {
  const Path named = typed_path(replace_all(trim(typed), "\\", "/"));
  if (!matches_glob("*.py", named.name())) {
    if (is_function_name(trim(typed))) return trim(typed);
    throw usage_error(fmt::format("--start cannot be \"{}\"", typed),
                      "give a Python script, such as app.py, or a function, such as my_app.cli:main");
  }
  std::string script = named.is_absolute() ? absolute(named).below(folder).value_or("") : named.str();
  if (script.starts_with("./")) script.erase(0, 2);
  if (!RelPath::problem(script) && is_file(locate(folder, script))) return spelled(folder, RelPath(script)).str();
  const Strings candidates = start_candidates(folder);
  throw usage_error(
      fmt::format("{} has no script {}", folder.display(), named.display()),
      candidates.empty() ? "give its path from that folder" : "give one such as " + join_some(candidates));
}

Strings start_candidates(const Path& folder) {
  Strings found = declared_functions(folder);
  const Strings at_top = scripts_of(folder);
  std::ranges::copy_if(at_top, std::back_inserter(found),
                       [&](const std::string& name) { return is_interface(name) || looks_runnable(folder / name); });
  const bool has_interface = std::ranges::any_of(found, is_interface);
  for (const auto& child : has_interface ? std::vector<Path>() : python::open_subfolders(folder)) {
    if (child.name().starts_with('.') || is_chore(child.name()) || !is_bare_name(child.name())) continue;
    for (const auto& name : scripts_of(child)) {
      // Only as a module does this one find the rest of its package.
      if (name != "__main__.py" && is_interface(name) && looks_runnable(child / name))
        found.push_back(child.name() + "/" + name);
    }
  }
  if (found.empty()) return at_top;
  std::ranges::stable_sort(found, {}, [](const std::string& start) {
    return std::pair(!is_interface(start), has_word_of(start, "train finetune"));
  });
  return found;
}

}  // namespace zludapack::apps
