#include "doctor/setup.hpp"

#include "install/compose.hpp"
#include "install/install.hpp"

namespace zludapack {
namespace {

bool adopt_wheel(Setup& setup) {
  const auto module = find_wheel_hook(setup.env);
  const auto config = module ? read_text(*module / "config.json") : std::nullopt;
  if (!config) return false;
  setup.origin = Origin::Wheel;
  setup.build = build_in_hook_config(*config);
  setup.choices.mode = Mode::Preload;
  setup.zluda = *module / "zluda";
  return true;
}

bool adopt_script(Setup& setup, const Catalog& catalog) {
  FileSet patched;
  Build build{.release = "in this torch", .torch_cuda = catalog.torch_cuda(), .launch = catalog.launch};
  for (const auto& [name, set] : catalog.alias_sets) {
    for (const auto& alias : set.dlls) {
      const Path path = locate(setup.torch.lib(), alias.to);
      if (!is_file(path)) continue;
      const Content dll = Content::of_file(path, open_file(path)->size());
      if (!is_zluda_dll(dll)) continue;
      patched.put(RelPath(alias.to), dll);
      std::erase_if(build.aliases,
                    [&](const AliasRule& known) { return known.to == alias.to && known.keep_original_as.empty(); });
      if (std::ranges::find(build.aliases, alias.to, &AliasRule::to) == build.aliases.end())
        build.aliases.push_back(alias);
    }
  }
  if (patched.empty()) return false;
  std::optional<Version> hip;
  for (const auto& [name, dll] : patched) {
    FileSet one;
    one.add(name, dll);
    const auto version = imported_hip_version(one, name.str());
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
  setup.origin = Origin::Script;
  setup.build = std::move(build);
  for (const auto& folder : {setup.env.root, setup.env.root.parent()}) {
    for (const char* name : {"zluda", ".zluda"}) {
      if (!is_folder(setup.zluda) && is_folder(locate(folder, name))) setup.zluda = locate(folder, name);
    }
  }
  return true;
}

void choose_sdk(Setup& setup, const Catalog& catalog) {
  std::vector<HipSdk> sdks = find_sdks();
  const auto bound = bound_sdk(setup.env, setup.choices);
  if (bound && std::ranges::find(sdks, bound->path, &HipSdk::path) == sdks.end()) sdks.push_back(*bound);
  const auto is_inside = [&](const HipSdk& sdk) { return sdk.path.below(real_path(setup.env.root)).has_value(); };
  std::vector<HipSdk> outside;
  std::ranges::remove_copy_if(sdks, std::back_inserter(outside), is_inside);
  setup.sdks = view_sdks(outside, catalog.gpus);
  for (const auto& sdk : sdks) {
    if (is_inside(sdk))
      setup.sdks.push_back({sdk, {{}, "the SDK is inside the environment, and doctor runs nothing from there"}});
  }
  if (setup.sdks.empty()) return;
  if (setup.build.rocm == 0) setup.build.rocm = setup.sdks[0].sdk.major();
  setup.sdk = std::ranges::max(setup.sdks, {}, [&](const SdkView& view) {
    const HipSdk& sdk = view.sdk;
    return std::tuple(bound && bound->path == sdk.path, setup.build.loads_with(sdk.version),
                      sdk.major() == setup.build.rocm, contains(setup.build.hip, sdk.version.str()), sdk.version);
  });
}

}  // namespace

std::string Setup::short_name(const Path& path) const {
  if (const auto inside = path.below(env.site())) return Path(*inside).display();
  return Path(path.below(env.root).value_or(path.str())).display();
}

std::optional<Setup> find_setup(const Environment& env, const Torch& torch, const State& state,
                                const Catalog& catalog) {
  Setup setup{.env = env, .torch = torch, .zluda = locate(env.root, "zluda")};
  if (const Step* step = state.current()) {
    setup.build = step->build;
    setup.choices = step->choices;
    setup.installed = step->files;
  } else if (!adopt_wheel(setup) && !adopt_script(setup, catalog)) {
    return std::nullopt;
  }
  choose_sdk(setup, catalog);
  return setup;
}

}  // namespace zludapack
