#include "observe/machine.hpp"

#include "observe/loader.hpp"

namespace zludapack::observe {
namespace {

Strings lacking_in_driver(const hip::HipSdk& sdk) {
  const auto runtime = hip::driver_runtime(sdk.major());
  Strings lacking;
  // A runtime that cannot be read shows as it is loaded.
  try_to([&] {
    for (const auto& import : runtime ? pe::read_pe(*open_file(*runtime)).imports : std::vector<pe::PeImport>()) {
      if (!is_api_set(import.dll) && !is_vc_runtime(import.dll) && !is_file(runtime->parent() / import.dll) &&
          !is_file(sdk.bin() / import.dll))
        lacking.push_back(import.dll);
    }
  });
  return lacking;
}

}  // namespace

std::string Machine::sdk_versions() const {
  std::vector<hip::HipSdk> plain;
  for (const auto& view : sdks) plain.push_back(view.sdk);
  return hip::versions_of(plain);
}

std::optional<std::string> Machine::variable(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? std::nullopt : std::optional(found->second);
}

Machine observe_machine(const std::vector<hip::HipSdk>& sdks, const catalog::Catalog& catalog, const Machine& earlier,
                        const std::optional<Path>& untrusted) {
  const auto adapters = display_adapters();
  const auto local = variable("LOCALAPPDATA");
  Machine machine{.is_windows = windows_system_folder().has_value(),
                  .sdks = std::vector<SdkView>(sdks.size()),
                  .incomplete_sdks = hip::find_incomplete_sdks(),
                  .drivers = hip::amd_driver_versions(adapters),
                  .cards = hip::identify_cards(adapters, catalog.cards, catalog.gpus.integrated),
                  .system_folder = windows_system_folder().value_or(Path()),
                  .own_sdks = real_path(hip::user_sdk_folder()),
                  .has_smart_app_control = has_smart_app_control(),
                  .lacks_compiled_kernels = local && !is_file(Path(*local) / "ZLUDA/ComputeCache/zluda.db"),
                  .allows_long_paths = allows_long_paths()};
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCBLAS_TENSILE_LIBPATH", "ZLUDA_NVRTC_LIB",
                           "ZLUDAPACK_ADAPT"}) {
    if (const auto value = variable(name)) machine.variables[name] = *value;
  }
  if (is_switched_on("ZLUDAPACK_DISABLE")) machine.variables["ZLUDAPACK_DISABLE"] = "1";

  parallel_for(sdks.size(), 4, [&](size_t i) {
    const hip::HipSdk& sdk = sdks[i];
    const auto known = std::ranges::find(earlier.sdks, sdk.path, [](const SdkView& view) { return view.sdk.path; });
    if (untrusted && sdk.path.below(*untrusted)) {
      machine.sdks[i].seen = {{}, "the SDK is inside the environment, and doctor runs nothing from there"};
    } else {
      machine.sdks[i].seen = known != earlier.sdks.end() ? known->seen : hip::list_gpus(sdk, catalog.gpus);
    }
    machine.sdks[i] = {sdk,
                       machine.sdks[i].seen,
                       list_folder(sdk.kernel_folder()),
                       hip::has_runtime(sdk),
                       sdk.kernel_folder(),
                       known != earlier.sdks.end() ? known->driver_lacks : lacking_in_driver(sdk)};
  });
  return machine;
}

std::optional<hip::HipSdk> bound_sdk(const python::Environment& env, const components::Choices& choices) {
  if (choices.hip_path.empty()) return std::nullopt;
  return hip::open_sdk(env.root.resolve(Path(choices.hip_path)), "install");
}

std::vector<hip::HipSdk> sdks_with(const std::optional<hip::HipSdk>& bound) {
  std::vector<hip::HipSdk> sdks = hip::find_sdks();
  if (bound && std::ranges::find(sdks, bound->path, &hip::HipSdk::path) == sdks.end()) sdks.push_back(*bound);
  return sdks;
}

hip::HipSdk require_sdk(const Path& hip_path) {
  if (const auto sdk = hip::open_sdk(hip_path, "--hip-path")) return *sdk;
  throw Error(Fault::Unsuitable, "hip-sdk-missing",
              hip_path.display() + " is not a HIP SDK: it has no bin\\rocblas.dll, or does not tell its version",
              to_run({"zludapack", "detect"}, R"(name a folder such as C:\Program Files\AMD\ROCm\6.2; to list them)"));
}

std::optional<std::string> gpu_variable(const Machine& machine, const components::Choices& choices) {
  for (const std::string name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    const auto value = machine.variable(name);
    // Managers set 0 unless their user chooses, and mean the PC's best card by it.
    const bool means_bound_card = choices.gpu && trim(value.value_or(""), "\", ") == "0" &&
                                  (name.starts_with("CUDA") || choices.is_integrated_first || choices.gpu->index == 0);
    if (value && !means_bound_card) return name;
  }
  return std::nullopt;
}

}  // namespace zludapack::observe
