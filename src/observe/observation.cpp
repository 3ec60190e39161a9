#include "observe/observation.hpp"

#include <ranges>

#include "catalog/hook_data.hpp"
#include "change/shared_store.hpp"
#include "components/goal.hpp"
#include "python/app_python.hpp"
#include "python/venv.hpp"

namespace zludapack {
namespace {

const PythonPin* lacking_python(const Environment& env, const Catalog& catalog) {
  if (!env.is_made_by_us || !env.base || !same_name(env.base->parent().str(), user_python_folder().str()))
    return nullptr;
  const auto pin = std::ranges::find(catalog.pythons, env.base->name(), &PythonPin::version);
  if (pin == catalog.pythons.end()) return nullptr;
  return is_file(*env.base / "python.exe") && is_whole_in_store(user_python_folder(), pin->version) ? nullptr : &*pin;
}

void observe_vc_runtime(Observation& seen) {
  const auto system = windows_system_folder();
  if (!system) return;
  const Environment& env = seen.env;
  const Path program = env.base.value_or(env.root);
  std::vector<Path> folders{program, env.site() / "torch/lib", program / "Library/bin", *system};
  const auto first = std::ranges::find_if(folders, [](const Path& folder) { return is_file(folder / "msvcp140.dll"); });
  seen.lacks_vc_runtime = first == folders.end();
  folders = seen.lacks_vc_runtime ? std::vector<Path>() : std::vector{*first};
  // Qt's wheels bring their own, which wins if the app imports them before torch.
  for (const auto& package : list_folder(env.site(), "PyQt?")) {
    for (const auto& qt : list_folder(env.site() / package, "Qt*"))
      folders.push_back(env.site() / package / qt / "bin");
  }
  for (const auto& package : list_folder(env.site(), "PySide?")) folders.push_back(env.site() / package);
  for (const auto& folder : folders) {
    const Path file = folder / "msvcp140.dll";
    try_to([&] { seen.vc_libraries.push_back({file, file_version(read_file(file, 16 * kMiB))}); });
  }
}

std::vector<Profile> profiles_of(const Environment& env, const Step* step, const Catalog& catalog) {
  std::vector<Profile> recorded;
  for (const auto& [name, text] : step != nullptr ? step->choices.profiles : Choices().profiles)
    recorded.push_back(parse_users_profile(text));
  std::vector<Profile> profiles;
  std::vector<Profile> built_in;
  for (const auto& profile : catalog.profiles) (profile.users_text.empty() ? built_in : profiles).push_back(profile);
  if (step != nullptr && recorded.empty()) {
    try_to([&] {
      recorded = users_profiles_in(read_file(env.site() / kInstalledHook.module / "catalogue.json", kMiB), built_in);
    });
  }
  std::erase_if(recorded,
                [&](const Profile& old) { return std::ranges::count(profiles, old.name, &Profile::name) > 0; });
  profiles.insert(profiles.end(), recorded.begin(), recorded.end());
  profiles.insert(profiles.end(), built_in.begin(), built_in.end());
  return profiles;
}

void observe_app(Observation& seen, const State& state) {
  seen.app = recognise_app(seen.profiles, seen.env);
  if (!seen.app) return;
  if (seen.env.is_planned) seen.is_unfinished = !requirement_files(*seen.app).empty();
  seen.lacks_git = seen.app->profile.needs_git && (seen.env.is_planned || seen.is_unfinished) &&
                   std::ranges::none_of(search_path(), [](const Path& folder) { return is_file(folder / "git.exe"); });
  const Path launcher = locate(launcher_folder(*seen.app, seen.env), kLauncherName);
  const FileInfo info = inspect(launcher);
  if (info.kind == FileKind::Missing) return;
  const Components components = components_of({.before = state});
  seen.has_users_launcher =
      info.kind != FileKind::File || components.of(launcher_path()).accepts(Content::of_file(launcher, info.size));
}

}  // namespace

Observation observe_environment(const Environment& env, const State& state, const Catalog& catalog,
                                const std::optional<std::vector<InstalledPackage>>& known_packages) {
  const Step* step = state.current();
  Observation seen{.env = env,
                   .real_root = real_path(env.root),
                   .root_has_ansi_name = has_ansi_name(env.is_planned ? env.root.parent() : env.root),
                   // The Store's python.exe is an alias that cannot be opened.
                   .is_base_missing = env.base && windows_system_folder() && !env.from_microsoft_store() &&
                                      !exists(*env.base / "python.exe"),
                   .lacking_python = lacking_python(env, catalog),
                   .is_unfinished = is_unfinished(env),
                   .is_shipped = state.shipped,
                   .note = recall_app(env),
                   .torch = find_torch(env),
                   .torch_tool = PackageTool(env, "torch"),
                   .user_site_torch = user_site_torch(env),
                   .packages = known_packages ? *known_packages : read_packages(env),
                   .profiles = profiles_of(env, step, catalog),
                   .recorded_app = state.app};
  if (step != nullptr) {
    seen.installed = *step;
    if (const auto sdk = bound_sdk(env, step->choices)) seen.bound_sdk = sdk->path;
    if (!step->choices.rocblas.empty())
      seen.pack = facts_of_pack(recorded_files(*step, kernel_pack_folder()), step->choices.rocblas);
  }
  if (state.shipped) seen.lack_of_nvidia_dlls = lack_of_nvidia_dlls(look_at(env, state));
  if (const auto hook = find_wheel_hook(env)) seen.wheel_tool.emplace(env.that_installs(*hook), "zluda_runtime");
  observe_vc_runtime(seen);
  observe_app(seen, state);
  return seen;
}

Path user_python_folder() { return user_sdk_folder().parent() / "python"; }

std::vector<Path> requirement_files(const App& app) {
  std::vector<Path> files;
  for (const auto& name : app.profile.requirements) {
    if (is_file(locate(app.folder, name))) files.push_back(locate(app.folder, name));
  }
  return files;
}

AppFolder observe_folder(const std::optional<Path>& named, bool may_give_python, const Catalog& catalog) {
  AppFolder folder{.own_pythons = user_python_folder()};
  try {
    folder.env = find_environment(named);
  } catch (const Error& error) {
    if (!named || error.code() != "no-environment") throw;
    folder.lack_of_python = error;
  }
  if (folder.env && !may_give_python) return folder;

  std::vector<Path> code;
  if (const auto& env = folder.env) {
    folder.has_state = is_folder(env->root / kStateFolder);
    if (const auto torch = folder.has_state ? std::nullopt : find_torch(*env)) folder.torch = torch->build;
    folder.app = recognise_app(catalog.profiles, *env);
    if (env->app_folder) code = {*env->app_folder};
  } else {
    code = apps_in(absolute(*named));
    if (may_give_python && code.size() > 1)
      throw SeveralChoices("app", absolute(*named), code, "name the folder of the one that you mean");
    folder.app = recognise_app(catalog.profiles, *named);
  }
  if (!folder.app && may_give_python && !code.empty()) folder.app = app_to_give_python(catalog.profiles, code[0]);
  folder.machine = observe_machine({}, catalog);
  if (!folder.app) return folder;
  folder.python_specifiers = python_specifiers_in(folder.app->folder);
  for (const auto name : std::views::reverse(kOwnVenvNames)) {
    const Path root = locate(folder.app->folder, name);
    if (inspect(root).kind == FileKind::Missing) folder.free_venv = root;
  }
  return folder;
}

}  // namespace zludapack
