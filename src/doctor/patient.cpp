#include "doctor/patient.hpp"

#include "components/hook.hpp"
#include "install/choice.hpp"

namespace zludapack {
namespace {

bool adopt_wheel(Patient& patient) {
  const auto module = find_wheel_hook(patient.env);
  const auto config = module ? read_text(*module / "config.json") : std::nullopt;
  if (!config) return false;
  patient.origin = Origin::Wheel;
  patient.build = build_in_hook_config(*config);
  patient.choices.mode = Mode::Preload;
  patient.zluda = *module / "zluda";
  return true;
}

bool adopt_script(Patient& patient, const Catalog& catalog) {
  FileSet patched;
  Build build{.release = "in this torch", .torch_cuda = catalog.torch_cuda(), .launch = catalog.launch};
  for (const auto& [name, set] : catalog.alias_sets) {
    for (const auto& alias : set.dlls) {
      const Path path = locate(patient.torch.lib(), alias.to);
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
  patient.origin = Origin::Script;
  patient.build = std::move(build);
  for (const auto& folder : {patient.env.root, patient.env.root.parent()}) {
    for (const char* name : {"zluda", ".zluda"}) {
      if (!is_folder(patient.zluda) && is_folder(locate(folder, name))) patient.zluda = locate(folder, name);
    }
  }
  return true;
}

/// The one that the hook will take.
void find_sdk_in_use(Patient& patient) {
  const auto bound = bound_sdk(patient.env, patient.choices);
  if (patient.machine.sdks.empty()) return;
  if (patient.build.rocm == 0) patient.build.rocm = patient.machine.sdks[0].sdk.major();
  patient.sdk = std::ranges::max(patient.machine.sdks, {}, [&](const SdkView& view) {
    return std::pair(bound && bound->path == view.sdk.path, suitability(patient.build, view.sdk));
  });
}

}  // namespace

std::string Patient::short_name(const Path& path) const {
  if (const auto inside = path.below(env.site())) return Path(*inside).display();
  return Path(path.below(env.root).value_or(path.str())).display();
}

std::optional<Patient> find_patient(const Environment& env, const Torch& torch, const State& state,
                                    const Catalog& catalog, const Machine& earlier) {
  Patient patient{.env = env, .torch = torch, .zluda = locate(env.root, "zluda"), .is_shipped = state.shipped};
  if (const Step* step = state.current()) {
    patient.build = step->build;
    patient.choices = step->choices;
    patient.installed = step->files;
  } else if (!adopt_wheel(patient) && !adopt_script(patient, catalog)) {
    return std::nullopt;
  }
  patient.machine = look_without_trust(env, patient.choices, catalog, earlier);
  find_sdk_in_use(patient);
  return patient;
}

}  // namespace zludapack
