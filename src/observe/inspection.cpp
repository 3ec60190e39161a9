// The ZLUDA that an environment has, however it came there, and what would become of `import torch`.
#include "observe/observation.hpp"
#include "sdk/store.hpp"
#include "ship/subscription.hpp"

namespace zludapack::observe {
namespace {

std::optional<FoundZluda> zluda_of_wheel(const python::Environment& env) {
  const auto module = components::find_wheel_hook(env);
  const auto config = module ? read_text(*module / "config.json") : std::nullopt;
  if (!config) return std::nullopt;
  return FoundZluda{
      Origin::Wheel, components::build_in_hook_config(*config), {.mode = Mode::Preload}, *module / "zluda"};
}

std::optional<FoundZluda> zluda_of_overlay(const python::Environment& env) {
  const auto config =
      is_file(locate(env.site(), bundle::kInstalledHook.pth)) ? components::overlay_hook_config(env) : std::nullopt;
  if (!config) return std::nullopt;
  return FoundZluda{Origin::Overlay, components::build_in_hook_config(*config), {}, locate(env.root, "zluda")};
}

std::optional<FoundZluda> zluda_of_script(const python::Environment& env, const python::Torch& torch,
                                          const catalog::Catalog& catalog) {
  FileSet patched;
  catalog::Build build{.release = "in this torch", .torch_cuda = catalog.torch_cuda(), .launch = catalog.launch};
  for (const auto& [name, set] : catalog.alias_sets) {
    for (const auto& alias : set.dlls) {
      const Path path = locate(torch.lib(), alias.to);
      if (!is_file(path)) continue;
      const Content dll = Content::of_file(path, open_file(path)->size());
      if (!catalog::is_zluda_dll(dll)) continue;
      patched.put(RelPath(alias.to), dll);
      std::erase_if(build.aliases, [&](const catalog::AliasRule& known) {
        return known.to == alias.to && known.keep_original_as.empty();
      });
      if (std::ranges::find(build.aliases, alias.to, &catalog::AliasRule::to) == build.aliases.end())
        build.aliases.push_back(alias);
    }
  }
  if (patched.empty()) return std::nullopt;
  std::optional<Version> hip;
  for (const auto& [name, dll] : patched) {
    FileSet one;
    one.add(name, dll);
    const auto version = catalog::imported_hip_version(one, name.str());
    if (version && (!hip || version->size() > hip->size())) hip = version;
  }
  build.rocm = hip ? (*hip)[0] : 0;
  if (hip && hip->size() > 1) {
    // Only the old releases are tied to one SDK, and their nvrtc does not need NVIDIA's.
    build.only_hip = hip->str();
    for (auto& alias : build.aliases) alias.keep_original_as.clear();
    for (const auto& listed : catalog.builds) {
      if (listed.hip == Strings{build.only_hip} && !listed.driver_before.empty())
        build.driver_before = listed.driver_before;
    }
  }
  FoundZluda found{Origin::Script, std::move(build), {}, env.root / "zluda"};
  for (const auto& folder : {env.root, env.root.parent()}) {
    for (const char* name : {"zluda", ".zluda"}) {
      if (!is_folder(found.folder) && is_folder(locate(folder, name))) found.folder = locate(folder, name);
    }
  }
  return found;
}

std::optional<FoundZluda> find_zluda(const Observation& seen, const catalog::Catalog& catalog) {
  if (seen.installed && !seen.installed->build) return std::nullopt;
  auto found = seen.installed ? FoundZluda{Origin::Install, *seen.installed->build, seen.installed->choices,
                                           locate(seen.env.root, "zluda")}
                              : zluda_of_wheel(seen.env);
  if (!found) found = zluda_of_overlay(seen.env);
  if (!found && seen.torch) found = zluda_of_script(seen.env, *seen.torch, catalog);
  if (!found) return found;
  found->kernel_pack = locate(found->folder, "rocblas");
  if (seen.machine.sdks.empty()) return found;
  if (found->build.rocm == 0) found->build.rocm = seen.machine.sdks[0].sdk.major();
  found->sdk = std::ranges::max(seen.machine.sdks, {}, [&](const SdkView& view) {
    return std::pair(view.sdk.path == seen.bound_sdk, suitability(found->build, view.sdk));
  });
  return found;
}

/// PATH helps every Python but the Microsoft Store's.
bool is_on_search_path(const std::string& dll) { return Loader({}, {}).search(dll, search_path()).has_value(); }

/// Goes through the loads of `import torch`, with or without those of the hook before them.
class Startup {
 public:
  explicit Startup(const Observation& seen)
      : env_(seen.env),
        torch_(seen.torch.value()),
        zluda_(seen.zluda.value()),
        system_(windows_system_folder()),
        loader_(system_, [this](const std::string& dll) { return is_given(dll); }) {}

  std::vector<StartupFailure> run(bool with_hook) {
    if (with_hook) run_hook();
    import_torch();
    if (!with_hook) return failures_;
    for (const auto& name : list_folder(zluda_.folder, "*.dll")) {
      if (!zluda_.build.is_optional(name)) note(load(zluda_.folder / name), false);
    }
    return failures_;
  }

 private:
  /// Without Windows to look at, only what should be in the environment or the SDK can be called missing.
  bool is_given(const std::string& dll) const {
    if (matches_glob("python3*.dll", dll)) return true;
    if (system_) return false;
    if (is_sdk_library(dll)) return !zluda_.sdk;
    return torch_.row_of_dll(dll) == nullptr && !has_name(zluda_.build.launch.preload, dll);
  }

  Path program_folder() const { return env_.base.value_or(env_.root); }

  std::optional<LoadFailure> load(const Path& dll) {
    std::vector<Path> folders{dll.parent(), program_folder()};
    folders.insert(folders.end(), registered_.rbegin(), registered_.rend());
    if (system_) folders.push_back(*system_);
    return loader_.load(dll, folders);
  }

  void note(const std::optional<LoadFailure>& failure, bool stops_import = true) {
    if (!failure) return;
    const bool is_missing = failure->kind == LoadFailure::Kind::Missing;
    failures_.push_back(
        {*failure, stops_import, is_missing && is_on_search_path(failure->dll),
         is_missing && !failure->importers.empty() && catalog::is_zluda_file(failure->importers.back())});
  }

  /// The same steps as installer/hook/launch.py.
  void run_hook() {
    const catalog::Launch& launch = zluda_.build.launch;
    const bool driver_has_runtime = hip::driver_runtime(zluda_.build.rocm).has_value();
    registered_.push_back(zluda_.folder);
    if (zluda_.sdk && !driver_has_runtime) registered_.push_back(zluda_.sdk->sdk.bin());
    for (const auto& name : launch.preload) {
      const auto failure = load(locate(zluda_.folder, name));
      if (!zluda_.build.is_optional(name)) note(failure);
    }
    if (zluda_.sdk && driver_has_runtime) registered_.push_back(zluda_.sdk->sdk.bin());
    for (const auto& name : launch.sdk_preload) {
      if (const Path packed = locate(zluda_.kernel_pack, name); !zluda_.choices.rocblas.empty() && is_file(packed)) {
        note(load(packed));
      } else if (zluda_.sdk) {
        load(locate(zluda_.sdk->sdk.bin(), name));
      }
    }
    for (const auto& alias : zluda_.build.aliases) {
      if (zluda_.choices.mode == Mode::Preload || (zluda_.origin == Origin::Overlay && !alias.keep_original_as.empty()))
        note(load(locate(zluda_.folder, alias.to)));
    }
  }

  void import_torch() {
    const Path lib = torch_.lib();
    const std::vector<Path> own{lib, locate(env_.root, "Library/bin"), locate(program_folder(), "Library/bin")};
    registered_.insert(registered_.end(), own.begin(), own.end());
    // After error 126, torch puts its folders on PATH and tries the old search.
    std::vector<Path> old_search{program_folder()};
    if (system_) old_search.push_back(*system_);
    old_search.insert(old_search.end(), own.begin(), own.end());
    if (system_) std::ranges::copy(search_path(), std::back_inserter(old_search));
    for (const auto& name : list_folder(lib, "*.dll")) {
      const auto failure = load(lib / name);
      const bool retries = failure && failure->kind == LoadFailure::Kind::Missing && !env_.from_microsoft_store();
      if (!retries || loader_.load(lib / name, old_search)) note(failure);
    }
    // Only this imports torch_python.dll, so nothing above would miss that.
    for (const auto& name : list_folder(torch_.folder, "_C.*pyd")) note(load(torch_.folder / name));
  }

  const python::Environment& env_;
  const python::Torch& torch_;
  const FoundZluda& zluda_;
  std::optional<Path> system_;
  Loader loader_;
  std::vector<Path> registered_;
  std::vector<StartupFailure> failures_;
};

std::optional<catalog::AliasRule> find_lost_original(const Path& lib, const catalog::Build& build) {
  const auto is_nvidias = [&](const std::string& name) {
    const Path path = locate(lib, name);
    return is_file(path) && !catalog::is_zluda_file(path);
  };
  for (const auto& alias : build.aliases) {
    if (!alias.keep_original_as.empty() && !is_nvidias(alias.keep_original_as) && !is_nvidias(alias.to)) return alias;
  }
  return std::nullopt;
}

std::optional<Path> find_overwritten_link(const Observation& seen, const components::State& state, const Path& lib) {
  std::vector<Path> suspects;
  for (const auto& original : state.originals) {
    if (!original.recorded_hash.empty()) suspects.push_back(seen.env.root / original.kept_at);
  }
  for (const auto& alias : seen.zluda.value().build.aliases) suspects.push_back(locate(lib, alias.to));
  for (const auto& path : suspects) {
    if (!(seen.installed && path.below(lib)) && is_file(path) && hard_link_count(path) > 1 &&
        catalog::is_zluda_file(path))
      return path;
  }
  return std::nullopt;
}

void inspect_gpu(const Observation& seen, const SdkView& view, const catalog::Catalog& catalog, Inspection& found) {
  const FoundZluda& zluda = seen.zluda.value();
  // nvcuda.dll asks for it by bare name, and the hook loads the SDK's where the driver has none.
  std::vector<Path> folders{seen.machine.system_folder, view.sdk.bin(), seen.env.base.value_or(seen.env.root)};
  std::ranges::copy(search_path(), std::back_inserter(folders));
  found.has_compiler =
      std::ranges::any_of(std::array{"amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll"},
                          [&](const char* name) { return Loader({}, {}).search(name, folders).has_value(); });
  if (const auto name = gpu_variable(seen.machine, zluda.choices); name && !view.seen.gpus.empty())
    found.visible_gpus = hip::list_gpus(view.sdk, catalog.gpus, seen.machine.variable(*name));
  found.kernel_folder = zluda.choices.rocblas.empty() ? view.kernel_folder : zluda.kernel_pack / "library";
  if (const auto chosen = seen.machine.variable("ROCBLAS_TENSILE_LIBPATH")) found.kernel_folder = typed_path(*chosen);
  found.kernels = list_folder(found.kernel_folder);
}

Inspection inspect_files(const Observation& seen, const components::State& state, Depth depth) {
  const python::Environment& env = seen.env;
  const python::Torch& torch = seen.torch.value();
  Inspection found{.torch_lib = torch.lib()};
  if (seen.installed) found.files = compare_files(env, state, torch, depth);
  // A shipped app has a list of its own.
  if (!seen.is_shipped) found.lost_files = find_lost_files(torch);
  const auto pth =
      env.layout == python::Layout::Embedded && env.pth_file ? read_text(env.root / *env.pth_file) : std::nullopt;
  found.lacks_import_site = pth && !python::imports_site(*pth);
  return found;
}

void inspect_zluda(const Observation& seen, const components::State& state, const catalog::Catalog& catalog,
                   Inspection& found) {
  const python::Environment& env = seen.env;
  const python::Torch& torch = seen.torch.value();
  const FoundZluda& zluda = seen.zluda.value();
  found.failures = Startup(seen).run(true);
  found.lost_original = find_lost_original(found.torch_lib, zluda.build);
  found.overwritten_link = find_overwritten_link(seen, state, found.torch_lib);
  if (found.overwritten_link)
    found.way_to_clear_cache =
        python::clear_linked_cache(env, python::uses_condas_cache(env, torch), "before you reinstall torch anywhere");
  if (zluda.origin == Origin::Script || !zluda.choices.hook || found.lacks_import_site ||
      seen.machine.variable("ZLUDAPACK_DISABLE")) {
    found.starts_without_hook = zluda.choices.mode == Mode::Replace && Startup(seen).run(false).empty();
    found.has_zluda_on_path = is_on_search_path("nvcuda.dll");
  }
  if (!zluda.sdk) return;
  if (!found.failures.empty()) {
    found.has_sdk_lost_files = sdk::has_lost_files(zluda.sdk->sdk, hip::user_sdk_folder());
    found.hiprtc_in_sdk = list_folder(zluda.sdk->sdk.bin(), "hiprtc????.dll");
  }
  if (seen.machine.is_windows) inspect_gpu(seen, *zluda.sdk, catalog, found);
}

}  // namespace

Observation observe_as_it_is(Observation seen, const components::State& state, const catalog::Catalog& catalog,
                             Depth depth, const Machine& earlier) {
  const python::Environment& env = seen.env;
  seen.interrupted = change::interrupted_command(env.root, components::components_of({env}));
  if (seen.interrupted) return seen;
  const auto bound = seen.installed ? bound_sdk(env, seen.installed->choices) : std::nullopt;
  seen.machine = observe_machine(sdks_with(bound), catalog, earlier, seen.real_root);
  seen.zluda = find_zluda(seen, catalog);
  if (seen.zluda ? !python::torch_problem(env, seen.torch, seen.zluda->build.torch_cuda, "")
                 : seen.torch && seen.torch->build.is_rocm() && !seen.torch->build.for_linux) {
    seen.inspection = inspect_files(seen, state, depth);
    if (seen.zluda) inspect_zluda(seen, state, catalog, *seen.inspection);
  }
  seen.payload = observe_payload(env, state, depth);
  if (seen.is_variant()) try_to([&] { seen.named_variant = ship::read_subscription(env.root).named_variant; });
  if (depth == Depth::AfterChange) return seen;
  seen.damaged_copy = find_damaged_copy(env, state);
  seen.last_start = read_last_start(env.root);
  seen.tested = read_self_test_record(seen);
  return seen;
}

}  // namespace zludapack::observe
