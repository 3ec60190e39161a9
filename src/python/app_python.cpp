#include "python/app_python.hpp"

#include <fmt/format.h>

#include <set>

#include "platform/disk.hpp"
#include "platform/system.hpp"
#include "python/project.hpp"
#include "python/start_script.hpp"

namespace zludapack::python {
namespace {

using Paths = std::vector<Path>;

bool holds(const Path& folder, std::string_view name) { return exists(locate(folder, name)); }

bool is_root(const Path& folder) {
  return holds(folder, "pyvenv.cfg") || holds(folder, "conda-meta") || holds(folder, ".zludapack/app.json") ||
         (holds(folder, "python.exe") &&
          (holds(folder, "Lib/site-packages") || std::ranges::any_of(list_folder(folder), is_pth_name)));
}

bool is_app(const Path& folder) {
  return (usual_script_in(folder) || (!requirement_files_in(folder).empty() && holds_code(folder))) && !is_root(folder);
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

bool is_open_root(const Path& folder) {
  bool found = false;
  try_to([&] { found = is_root(folder); });
  return found;
}

/// It was made because the app had no Python that would do, so it outranks the others.
std::optional<Path> own_venv(const Path& app) {
  for (const auto name : kOwnVenvNames) {
    const Path root = locate(app, name);
    if (is_open_root(root) && open_environment(root).is_made_by_us) return root;
  }
  return std::nullopt;
}

/// The venv that the user has chosen in a start script. It may lie anywhere.
std::optional<Path> chosen_venv(const Path& app) {
  std::set<Path> venvs;
  for (const auto& script : scripts_in(app)) {
    try_to([&] {
      if (const auto venv = script.folder_in("VENV_DIR"); venv && is_root(*venv)) venvs.insert(*venv);
    });
  }
  return venvs.size() == 1 ? std::optional(*venvs.begin()) : std::nullopt;
}

/// Those at any depth that the folder's own start scripts lead to. One outside may be a Python for the whole PC.
Paths pythons_named_in(const Path& folder) {
  std::set<Path> roots;
  for (const auto& script : scripts_in(folder)) {
    for (const auto& named : script.folders()) {
      if (named.below(folder) && is_open_root(named)) roots.insert(named);
    }
  }
  return {roots.begin(), roots.end()};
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
  return roots.empty() ? pythons_named_in(folder) : roots;
}

/// An embedded Python that was packed for an app lists the app's folder in its `._pth`.
bool imports_from(const Path& root, const Path& app) {
  const auto pth = open_environment(root).pth_file;
  const auto is_it = [&](const std::string& line) {
    return same_name(trim(replace_all(line, "\\", "/"), "./"), app.name());
  };
  return pth && std::ranges::any_of(split(read_text(root / *pth).value_or(""), '\n'), is_it);
}

/// What the apps in one folder share. It is read once for all of them.
class Neighbourhood {
 public:
  explicit Neighbourhood(const Path& folder)
      : folder_(folder),
        has_one_app_(subfolders_where(folder, is_app).size() == 1),
        scripts_(scripts_in(folder)),
        roots_(pythons_inside(folder)) {}

  Paths pythons_beside(const Path& app) const {
    Paths roots;
    for (const auto& root : roots_) {
      const bool is_packaged =
          has_name({"python_embeded", "python_embedded", "system/python"}, root.below(folder_).value_or(""));
      const auto names_both = [&](const StartScript& s) { return s.names(root, folder_) && s.names(app, folder_); };
      if ((has_one_app_ && (is_packaged || imports_from(root, app))) || std::ranges::any_of(scripts_, names_both))
        roots.push_back(root);
    }
    return roots;
  }

 private:
  Path folder_;
  bool has_one_app_;
  std::vector<StartScript> scripts_;
  Paths roots_;
};

Paths pythons_of(const Path& folder, std::optional<Neighbourhood>& neighbourhood) {
  if (const auto venv = own_venv(folder)) return {*venv};
  if (const auto venv = chosen_venv(folder)) return {*venv};
  Paths roots = pythons_inside(folder);
  const auto add = [&](const Paths& more) {
    std::ranges::copy_if(more, std::back_inserter(roots), [&](const Path& root) { return !contains(roots, root); });
  };
  if (is_app(folder)) {
    if (!neighbourhood) neighbourhood.emplace(folder.parent());
    add(neighbourhood->pythons_beside(folder));
  } else if (const Paths apps = subfolders_where(folder, is_app); apps.size() == 1 || !roots.empty()) {
    for (const auto& app : apps) {
      const auto venv = own_venv(app) ? own_venv(app) : chosen_venv(app);
      add(venv ? Paths{*venv} : pythons_inside(app));
    }
  }
  return roots;
}

/// Leaves out the Pythons that the app shows it does not run with.
Paths in_use(Paths roots, const Path& folder) {
  const auto is_ours = [](const Path& root) { return own_venv(root.parent()) == root; };
  if (std::ranges::count_if(roots, is_ours) == 1) return {*std::ranges::find_if(roots, is_ours)};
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

/// The apps of a manager, if this is one of its folders. Its Pythons are for all of them, so none is offered.
std::optional<Paths> apps_of_manager(const Path& folder) {
  for (const auto& data : {folder, locate(folder, "Data"), folder.parent()}) {
    const bool is_its_own = data != folder.parent() || has_name({"Packages", "Assets"}, folder.name());
    if (is_its_own && holds(data, "Packages") && holds(data, "Assets"))
      return open_subfolders(locate(data, "Packages"));
  }
  if (!holds(folder, "api") || !holds(folder, "bin/miniconda")) return std::nullopt;
  return open_subfolders(locate(folder, "api"));
}

Environment environment_in(const Path& folder) {
  if (const auto apps = is_app(folder) ? std::nullopt : apps_of_manager(folder)) {
    if (!apps->empty()) throw SeveralChoices("app", folder, *apps, "name the folder of the one that you mean");
    throw Error(Fault::Unsuitable, "no-environment", "there is no app in " + folder.display(),
                "install one there first");
  }
  Paths roots = pythons_of_app(folder);
  // Unpacking an archive often puts one more folder around its own.
  if (const Paths inner = open_subfolders(folder); roots.empty() && inner.size() == 1 && !is_app(folder)) {
    if (apps_of_manager(inner[0]) || !pythons_of_app(inner[0]).empty()) return environment_in(inner[0]);
  }
  if (roots.size() > 1) roots = in_use(roots, folder);
  const Paths apps = is_app(folder) ? Paths{folder} : subfolders_where(folder, is_app);
  if (roots.size() == 1) {
    Environment env = open_environment(roots[0]);
    if (apps.size() == 1) env.app_folder = apps[0];
    return env;
  }
  if (!roots.empty()) throw SeveralChoices("Python environment", folder, roots, "name the one that your app uses");
  if (std::ranges::any_of(apps, [](const Path& app) { return !pythons_inside(app).empty(); }))
    throw SeveralChoices("app", folder, apps, "name the folder of the one that you mean");
  throw Error(Fault::Unsuitable, "no-environment", "there is no Python environment in " + folder.display(),
              is_app(folder)
                  ? "to give the app one, drop its folder on zludapack.exe; or, if it has an installer of its own, run "
                    "that first"
                  : "choose your app's own folder, with files such as main.py or requirements.txt, or its venv, "
                    "python_embeded or conda folder; if the app has an installer of its own, run that first");
}

std::string list_of(const Paths& paths) {
  Strings names;
  for (const auto& path : paths) names.push_back(path.display());
  return join_some(names, 10);
}

}  // namespace

SeveralChoices::SeveralChoices(std::string_view noun, const Path& folder, const Paths& paths, const Fix& advice)
    : Error(Fault::Usage, "several-environments",
            fmt::format("{} has {}: {}", folder.display(), count_of(paths.size(), noun), list_of(paths)), advice),
      choices(std::make_shared<Paths>(paths)) {}

std::optional<std::string> usual_script_in(const Path& folder) {
  for (const char* name : {"launch.py", "webui.py", "app.py", "main.py"}) {
    if (holds(folder, name)) return name;
  }
  return std::nullopt;
}

std::vector<Path> apps_in(const Path& folder) {
  if (is_app(folder)) return {folder};
  const Paths apps = subfolders_where(folder, is_app);
  const Paths inner = open_subfolders(folder);
  if (!apps.empty()) return apps;
  if (!list_folder(folder, "*.py").empty()) return {folder};
  return inner.size() == 1 ? subfolders_where(inner[0], is_app) : apps;
}

bool starts_by_script_with(const Path& app, const Path& root) {
  if (const auto venv = chosen_venv(app)) return *venv == root;
  return std::ranges::any_of(std::array{app, app.parent()}, [&](const Path& folder) {
    return std::ranges::any_of(scripts_in(folder),
                               [&](const StartScript& script) { return script.names(root, folder); });
  });
}

std::vector<Path> open_subfolders(const Path& folder) {
  Paths found;
  try_to([&] {
    for (const auto& name : list_folder(folder)) {
      try_to([&] {
        // A work folder of ours can hold half a venv.
        if (!name.starts_with(".zludapack-") && is_folder(folder / name)) found.push_back(folder / name);
      });
    }
  });
  return found;
}

std::vector<Path> pythons_of_app(const Path& folder) {
  std::optional<Neighbourhood> neighbourhood;
  return pythons_of(folder, neighbourhood);
}

std::vector<Path> apps_that_run_with(const Path& root, std::vector<Path> siblings) {
  std::optional<Neighbourhood> neighbourhood;
  std::erase_if(siblings, [&](const Path& app) { return !contains(pythons_of(app, neighbourhood), root); });
  return siblings;
}

Environment find_environment(const std::optional<Path>& named) {
  Path path =
      absolute(named.value_or(typed_path(variable("VIRTUAL_ENV").value_or(variable("CONDA_PREFIX").value_or(".")))));
  if (!exists(path)) {
    throw Error(Fault::Usage, "not-found", path.display() + " does not exist",
                "check the path, and put it in quotes if it has spaces");
  }
  if (is_file(path)) {
    for (const char* archive : {"*.zip", "*.7z", "*.rar", "*.tar.gz"}) {
      if (matches_glob(archive, path.name()))
        throw usage_error(path.display() + " is an archive, which has to be unpacked first",
                          "right-click it, choose Extract All, and take the folder that comes out");
    }
    if (!matches_glob("python*", path.name())) {
      throw usage_error(path.display() + " is a file, and not python.exe", "name your app's folder, or its venv");
    }
    path = path.parent();
  }
  if ((same_name(path.name(), "Scripts") || path.name() == "bin") && is_root(path.parent())) path = path.parent();
  return is_root(path) ? open_environment(path) : environment_in(path);
}

}  // namespace zludapack::python
