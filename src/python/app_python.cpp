#include "python/app_python.hpp"

#include <fmt/format.h>

#include <set>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/system.hpp"
#include "base/user_paths.hpp"

namespace zludapack {
namespace {

using Paths = std::vector<Path>;

bool holds(const Path& folder, std::string_view name) { return exists(locate(folder, name)); }

bool is_root(const Path& folder) {
  return holds(folder, "pyvenv.cfg") || holds(folder, "conda-meta") || holds(folder, ".zludapack/app.json") ||
         (holds(folder, "python.exe") &&
          (holds(folder, "Lib/site-packages") || std::ranges::any_of(list_folder(folder), is_pth_name)));
}

bool is_app(const Path& folder) {
  const auto scripts = {"main.py", "launch.py", "app.py", "webui.py"};
  return std::ranges::any_of(scripts, [&](const char* name) { return holds(folder, name); }) && !is_root(folder);
}

Paths subfolders_where(const Path& folder, bool (*test)(const Path&)) {
  Paths found;
  for (const auto& child : open_subfolders(folder)) {
    try_to([&] {
      if (test(child)) found.push_back(child);
    });
  }
  return found;
}

/// A folder such as `system`, which only holds an app's tools and is no project of its own.
bool is_tool_folder(const Path& folder) {
  return !is_root(folder) && list_folder(folder, "*.py").empty() && list_folder(folder, "*.bat").empty() &&
         subfolders_where(folder, is_app).empty();
}

/// A batch file, read for the folders that it names.
class StartScript {
 public:
  explicit StartScript(const std::string& text) {
    for (std::string line : split(text, '\n')) {
      line = fold_case(trim(line, "@ \t"));
      if (line.starts_with("rem ") || line.starts_with("::") || line.starts_with("echo ")) continue;
      for (const char* separator : {"%~dp0%", "%~dp0", "\\"}) line = replace_all(line, separator, "/");
      text_ += replace_all(line, "=\"", "=") + "\n";
    }
  }

  /// Part by part, since scripts put paths together from variables.
  bool names(const Path& path, const Path& from) const {
    const Strings parts = split(fold_case(path.below(from).value_or("")), '/');
    return !parts.empty() && std::ranges::all_of(parts, [&](const std::string& part) { return has_folder(part); });
  }

 private:
  bool has_folder(const std::string& name) const {
    constexpr std::string_view kEdges = "/=\";) \t\n";
    for (size_t at = text_.find(name); at != std::string::npos; at = text_.find(name, at + 1)) {
      const char before = text_[at - 1];
      const char after = text_[at + name.size()];
      const bool in_path = before == '/' || after == '/' || std::string_view(text_).substr(0, at).ends_with("dir=");
      if (contains(kEdges, before) && contains(kEdges, after) && in_path) return true;
    }
    return false;
  }

  std::string text_ = "\n";
};

std::vector<StartScript> scripts_in(const Path& folder) {
  std::vector<StartScript> scripts;
  try_to([&] {
    for (const auto& name : list_folder(folder)) {
      if (!matches_glob("*.bat", name) && !matches_glob("*.cmd", name)) continue;
      try_to([&] { scripts.emplace_back(read_text(folder / name, kMiB).value_or("")); });
    }
  });
  return scripts;
}

/// The roots in a folder, and those in its tool folders.
Paths pythons_inside(const Path& folder) {
  Paths roots = subfolders_where(folder, is_root);
  for (const auto& tools : subfolders_where(folder, is_tool_folder)) {
    for (const auto& root : subfolders_where(tools, is_root)) {
      // Outside an app, a venv in a folder of its own is another project's.
      if (is_app(folder) || !holds(root, "pyvenv.cfg")) roots.push_back(root);
    }
  }
  return roots;
}

Paths pythons_beside(const Path& app) {
  const Path parent = app.parent();
  const bool is_alone = subfolders_where(parent, is_app).size() == 1;
  const auto scripts = scripts_in(parent);
  Paths roots;
  for (const auto& root : pythons_inside(parent)) {
    const bool is_packaged =
        has_name({"python_embeded", "python_embedded", "system/python"}, root.below(parent).value_or(""));
    const auto names_both = [&](const StartScript& s) { return s.names(root, parent) && s.names(app, parent); };
    if ((is_packaged && is_alone) || std::ranges::any_of(scripts, names_both)) roots.push_back(root);
  }
  return roots;
}

/// Leaves out the Pythons that the app shows it does not run with.
Paths in_use(Paths roots, const Path& folder) {
  std::set<Path> bases;
  for (const auto& root : roots) {
    if (const auto base = open_environment(root).base) bases.insert(real_path(*base));
  }
  Paths tops;
  std::ranges::copy_if(roots, std::back_inserter(tops), [&](const Path& r) { return !bases.contains(real_path(r)); });
  // A package's own scripts start the app, so they overrule those that came with the app's code.
  const bool is_inside = std::ranges::all_of(roots, [&](const Path& root) { return root.below(folder).has_value(); });
  const Path top = is_inside ? folder : folder.parent();
  const auto scripts = scripts_in(top);
  Paths named;
  std::ranges::copy_if(roots, std::back_inserter(named), [&](const Path& root) {
    return std::ranges::any_of(scripts, [&](const StartScript& script) { return script.names(root, top); });
  });
  if (named.size() == 1) return named;
  return tops.size() == 1 ? tops : roots;
}

Error several(const std::string& what, const Path& folder, const Paths& paths, const std::string& advice) {
  Strings names;
  for (const auto& path : paths) names.push_back(path.display());
  return {Fault::Usage, "several-environments",
          fmt::format("{} has {} {}: {}", folder.display(), names.size(), what, join_some(names, 10)), advice};
}

Path root_for_folder(const Path& folder) {
  Paths roots = pythons_of_app(folder);
  // Unpacking an archive often puts one more folder around its own.
  if (const Paths inner = open_subfolders(folder); roots.empty() && inner.size() == 1 && !is_app(folder)) {
    if (!pythons_of_app(inner[0]).empty()) return root_for_folder(inner[0]);
  }
  if (roots.size() > 1) roots = in_use(roots, folder);
  if (roots.size() == 1) return roots[0];
  if (!roots.empty()) throw several("Python environments", folder, roots, "name the one that your app uses");
  const Paths apps = is_app(folder) ? Paths() : subfolders_where(folder, is_app);
  if (std::ranges::any_of(apps, [](const Path& app) { return !pythons_inside(app).empty(); }))
    throw several("apps", folder, apps, "name the folder of the one that you mean");
  throw Error(Fault::Unsuitable, "no-environment", "there is no Python environment in " + folder.display(),
              "name your app's venv, python_embeded or conda folder; if it has none yet, run the app's setup first");
}

}  // namespace

std::vector<Path> open_subfolders(const Path& folder) {
  Paths found;
  try_to([&] {
    for (const auto& name : list_folder(folder)) {
      try_to([&] {
        if (is_folder(folder / name)) found.push_back(folder / name);
      });
    }
  });
  return found;
}

std::vector<Path> pythons_of_app(const Path& folder) {
  Paths roots = pythons_inside(folder);
  const auto add = [&](const Paths& more) { roots.insert(roots.end(), more.begin(), more.end()); };
  if (is_app(folder)) {
    add(pythons_beside(folder));
  } else if (const Paths apps = subfolders_where(folder, is_app); apps.size() == 1 || !roots.empty()) {
    for (const auto& app : apps) add(pythons_inside(app));
  }
  return roots;
}

Environment find_environment(const std::optional<Path>& named) {
  Path path =
      absolute(named.value_or(typed_path(variable("VIRTUAL_ENV").value_or(variable("CONDA_PREFIX").value_or(".")))));
  if (!exists(path)) {
    throw Error(Fault::Usage, "not-found", path.display() + " does not exist",
                "check the path, and put it in quotes if it has spaces");
  }
  if (is_file(path)) {
    if (!matches_glob("python*", path.name())) {
      throw usage_error(path.display() + " is a file, and not python.exe", "name your app's folder, or its venv");
    }
    path = path.parent();
  }
  if ((same_name(path.name(), "Scripts") || path.name() == "bin") && is_root(path.parent())) path = path.parent();
  return open_environment(is_root(path) ? path : root_for_folder(path));
}

}  // namespace zludapack
