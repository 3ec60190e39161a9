#include "install/observation.hpp"

#include "base/system.hpp"
#include "components/aliases.hpp"
#include "components/hook.hpp"
#include "components/kernel_pack.hpp"
#include "components/launcher.hpp"
#include "install/own_python.hpp"
#include "install/problems.hpp"
#include "python/venv.hpp"

namespace zludapack {
namespace {

bool lacks_vc_runtime(const Environment& env) {
  const auto system = windows_system_folder();
  if (!system) return false;
  const Path program = env.base.value_or(env.root);
  return std::ranges::none_of(std::array{*system, program, program / "Library/bin", env.site() / "torch/lib"},
                              [](const Path& folder) { return is_file(folder / "msvcp140.dll"); });
}

}  // namespace

Observation observe(const Environment& env, const State& state, const Catalog& catalog) {
  Observation seen{.env = env,
                   .real_root = real_path(env.root),
                   .root_has_ansi_name = has_ansi_name(env.is_planned ? env.root.parent() : env.root),
                   .is_shipped = state.shipped,
                   .torch = find_torch(env),
                   .user_site_torch = user_site_torch(env),
                   .lacks_vc_runtime = lacks_vc_runtime(env)};
  if (seen.torch) seen.torch_cuda = seen.torch->build.cuda;
  if (const Step* step = state.current()) {
    seen.installed = *step;
    seen.has_launcher = step->find(launcher_path()) != nullptr;
    if (const auto sdk = bound_sdk(env, step->choices)) seen.bound_sdk = sdk->path;
    if (!step->choices.rocblas.empty())
      seen.pack = facts_of_pack(recorded_files(*step, kernel_pack_folder()), step->choices.rocblas);
  }
  if (state.shipped) seen.lack_of_nvidia_dlls = lack_of_nvidia_dlls(look_at(env, state));
  if (const auto hook = find_wheel_hook(env)) {
    seen.way_to_remove_wheel = PackageTool(env.that_installs(*hook), "zluda_runtime")
                                   .run("uninstall", {"zluda-runtime"}, "keep that, or remove it first");
  }
  seen.own_zluda = find_own_zluda(env, catalog);
  seen.way_to_fitting_torch = way_to_fitting_torch(env, seen.torch, catalog);
  if (seen.torch && !seen.torch->record) seen.way_to_reinstall_torch = reinstall_torch(env, seen.torch->build);
  return seen;
}

void observe_app(Observation& seen, const State& state, const Catalog& catalog) {
  seen.user_sdks = user_sdk_folder();
  seen.packages = read_packages(seen.env);
  seen.recorded_app = state.app;
  seen.lacking_python = lacking_python(seen.env, catalog);
  seen.app = recognise_app(catalog.profiles, seen.env);
  if (!seen.app) return;
  seen.is_unfinished = is_unfinished(seen.env) || (seen.env.is_planned && !requirement_files(*seen.app).empty());
  if (seen.env.is_planned || seen.is_unfinished) seen.missing_git = find_missing_git(*seen.app);
  const Path launcher = locate(launcher_folder(*seen.app, seen.env), kLauncherName);
  const FileInfo info = inspect(launcher);
  if (info.kind == FileKind::Missing) return;
  const LauncherComponent component(std::make_shared<Scene>(Scene{.before = state}));
  seen.has_users_launcher = info.kind != FileKind::File || component.accepts(Content::of_file(launcher, info.size));
}

}  // namespace zludapack
