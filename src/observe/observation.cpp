#include "observe/observation.hpp"

#include <ranges>

#include "catalog/hook_data.hpp"
#include "change/shared_store.hpp"
#include "python/app_python.hpp"
#include "python/venv.hpp"

namespace zludapack::observe {
namespace {

const catalog::PythonPin* lacking_python(const python::Environment& env, const catalog::Catalog& catalog) {
  if (!env.is_made_by_us || !env.base || !same_name(env.base->parent().str(), user_python_folder().str()))
    return nullptr;
  const auto pin = std::ranges::find(catalog.pythons, env.base->name(), &catalog::PythonPin::version);
  if (pin == catalog.pythons.end()) return nullptr;
  return is_file(*env.base / "python.exe") && change::is_whole_in_store(user_python_folder(), pin->version) ? nullptr
                                                                                                            : &*pin;
}

bool is_base_missing(const python::Environment& env) {
  // The Store's python.exe is an alias that cannot be opened.
  return env.base && windows_system_folder() && !env.from_microsoft_store() && !exists(*env.base / "python.exe");
}

void observe_vc_runtime(Observation& seen) {
  const auto system = windows_system_folder();
  if (!system) return;
  const python::Environment& env = seen.env;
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
    try_to([&] { seen.vc_libraries.push_back({file, pe::file_version(read_file(file, 16 * kMiB))}); });
  }
}

std::vector<catalog::Profile> profiles_of(const python::Environment& env, const components::Step* step,
                                          const catalog::Catalog& catalog) {
  std::vector<catalog::Profile> recorded;
  for (const auto& [name, text] : step != nullptr ? step->choices.profiles : components::Choices().profiles)
    recorded.push_back(catalog::parse_users_profile(text));
  std::vector<catalog::Profile> profiles;
  std::vector<catalog::Profile> built_in;
  for (const auto& profile : catalog.profiles) (profile.users_text.empty() ? built_in : profiles).push_back(profile);
  if (step != nullptr && recorded.empty()) {
    try_to([&] {
      recorded = catalog::users_profiles_in(
          read_file(env.site() / bundle::kInstalledHook.module / "catalogue.json", kMiB), built_in);
    });
  }
  std::erase_if(recorded, [&](const catalog::Profile& old) {
    return std::ranges::count(profiles, old.name, &catalog::Profile::name) > 0;
  });
  profiles.insert(profiles.end(), recorded.begin(), recorded.end());
  profiles.insert(profiles.end(), built_in.begin(), built_in.end());
  return profiles;
}

void observe_app(Observation& seen, const components::State& state, const std::optional<std::string>& start) {
  seen.app = apps::recognise_app(seen.profiles, seen.env);
  observe_start(seen, start);
  if (!seen.app) return;
  const Path launcher = locate(apps::launcher_folder(*seen.app, seen.env), python::kLauncherName);
  const FileInfo info = inspect(launcher);
  if (info.kind == FileKind::Missing) return;
  const change::Components components = components::components_of({.before = state});
  seen.has_users_launcher = info.kind != FileKind::File ||
                            components.of(components::launcher_path()).accepts(Content::of_file(launcher, info.size));
}

}  // namespace

Observation observe_environment(const python::Environment& env, const components::State& state,
                                const catalog::Catalog& catalog,
                                const std::optional<std::vector<torch::InstalledPackage>>& known_packages,
                                const InstallRequest& request) {
  const components::Step* step = state.current();
  Observation seen{.env = env,
                   .real_root = real_path(env.root),
                   .root_has_ansi_name = has_ansi_name(env.is_planned ? env.root.parent() : env.root),
                   .is_base_missing = is_base_missing(env),
                   .lacking_python = lacking_python(env, catalog),
                   .is_unfinished = env.is_planned || python::is_unfinished(env),
                   .is_shipped = state.shipped,
                   .note = recall_app(env),
                   .torch = python::find_torch(env),
                   .torch_tool = python::PackageTool(env, "torch"),
                   .user_site_torch = python::user_site_torch(env),
                   .packages = known_packages ? *known_packages : torch::read_packages(env),
                   .profiles = profiles_of(env, step, catalog),
                   .recorded_app = state.app};
  if (step != nullptr) {
    seen.installed = *step;
    seen.has_changed_backend = std::ranges::any_of(
        state.steps, [&](const components::Step& each) { return each.choices.backend != step->choices.backend; });
    if (const auto sdk = bound_sdk(env, step->choices)) seen.bound_sdk = sdk->path;
    if (!step->choices.rocblas.empty())
      seen.pack =
          facts_of_pack(components::recorded_files(*step, components::kernel_pack_folder()), step->choices.rocblas);
  }
  if (state.shipped) seen.lack_of_nvidia_dlls = components::lack_of_nvidia_dlls(components::look_at(env, state));
  if (const auto hook = components::find_wheel_hook(env))
    seen.wheel_tool.emplace(env.that_installs(*hook), "zluda_runtime");
  observe_vc_runtime(seen);
  observe_app(seen, state, request.start);
  if (seen.app && env.is_made_by_us) seen.requirements = observe_requirements(*seen.app, env, request, catalog);
  return seen;
}

Path user_python_folder() { return hip::user_sdk_folder().parent() / "python"; }

AppFolder observe_folder(const std::optional<Path>& named, bool may_give_python, const catalog::Catalog& catalog) {
  AppFolder folder{.own_pythons = user_python_folder()};
  try {
    folder.env = python::find_environment(named);
  } catch (const Error& error) {
    if (!named || error.code() != "no-environment") throw;
    folder.lack_of_python = error;
  }
  if (folder.env && !may_give_python) return folder;

  std::vector<Path> code;
  if (const auto& env = folder.env) {
    folder.can_run = !env->is_venv() || (is_file(env->python) && !is_base_missing(*env));
    folder.has_state = is_folder(env->root / change::kStateFolder);
    if (const auto torch = folder.has_state ? std::nullopt : python::find_torch(*env)) folder.torch = torch->build;
    folder.app = apps::recognise_app(catalog.profiles, *env);
    if (env->app_folder) code = {*env->app_folder};
  } else {
    code = python::apps_in(absolute(*named));
    if (may_give_python && code.size() > 1)
      throw python::SeveralChoices("app", absolute(*named), code, "name the folder of the one that you mean");
    folder.app = apps::recognise_app(catalog.profiles, *named);
  }
  if (!folder.app && may_give_python && !code.empty()) folder.app = apps::app_to_give_python(catalog.profiles, code[0]);
  folder.machine = observe_machine({}, catalog);
  if (!folder.app) return folder;
  folder.python_specifiers = apps::python_specifiers_in(folder.app->folder);
  for (const auto name : std::views::reverse(python::kOwnVenvNames)) {
    const Path root = locate(folder.app->folder, name);
    if (inspect(root).kind == FileKind::Missing) folder.free_venv = root;
  }
  return folder;
}

}  // namespace zludapack::observe
