#include "doctor/machine_checks.hpp"

#include "install/known_apps.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/user_paths.hpp"
#include "install/problems.hpp"

namespace zludapack {
namespace {

class MachineChecker {
 public:
  MachineChecker(const Patient& patient, const SdkView& view, const Catalog& catalog)
      : patient_(patient), env_(patient.env), view_(view), catalog_(catalog) {}

  Findings run() {
    if (const auto problem = driver_problem(env_, patient_.build, patient_.machine, catalog_))
      findings_.push_back(*problem);
    check_compiler();
    if (view_.seen.unknown_because) {
      findings_.push_back({"not-checked", Severity::Info, "the GPU was not checked: " + *view_.seen.unknown_because});
    } else if (const auto gpu = selected_gpu()) {
      if (!check_integrated(*gpu)) check_kernels(*gpu);
      advise(*gpu);
    }
    return findings_;
  }

 private:
  void add(const std::string& code, Severity severity, const std::string& message, const Remedy& fix) {
    findings_.push_back({code, severity, message, fix});
  }

  /// nvcuda.dll asks for it by bare name, and the hook loads the SDK's where the driver has none.
  void check_compiler() {
    std::vector<Path> folders = search_path();
    folders.insert(folders.end(), {env_.base.value_or(env_.root), view_.sdk.bin(), windows_system_folder().value()});
    for (const char* name : {"amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll"}) {
      if (std::ranges::any_of(folders, [&](const Path& folder) { return is_file(folder / name); })) return;
    }
    add("comgr-missing", Severity::Warning,
        "neither the display driver nor the HIP SDK has amd_comgr, with which ZLUDA compiles its GPU kernels",
        install_driver());
  }

  /// The variable by which the user chooses a GPU, which the hook leaves alone.
  std::optional<std::string> users_variable() const {
    for (const std::string name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
      const bool means_bound_card =
          name.starts_with("CUDA") && patient_.choices.gpu && trim(variable(name).value_or(""), "\", ") == "0";
      if (variable(name) && !means_bound_card) return name;
    }
    return std::nullopt;
  }

  std::optional<Gpu> selected_gpu() {
    const auto& gpus = view_.seen.gpus;
    if (gpus.empty()) {
      findings_.push_back(sdk_sees_no_gpu(env_, view_.sdk, patient_.machine));
      return std::nullopt;
    }
    if (const auto name = users_variable()) {
      const GpuList visible = list_gpus(view_.sdk, catalog_.gpus, variable(*name));
      if (!visible.gpus.empty()) return visible.gpus[0];
      if (!visible.unknown_because) {
        add("gpu-missing", Severity::Error, fmt::format("{}={} hides every GPU", *name, variable(*name).value_or("")),
            remove_advice(*name));
      }
      return std::nullopt;
    }
    const auto& bound = patient_.choices.gpu;
    if (!bound) return gpus[0];
    for (const auto& gpu : gpus) {
      if (gpu.name == bound->name && gpu.gfx == bound->gfx) return gpu;
    }
    add("gpu-missing", Severity::Error,
        fmt::format("the {} that this environment was set up for is gone", bound->label()),
        own_command(env_, "install"));
    return std::nullopt;
  }

  static std::string remove_advice(const std::string& name) {
    return fmt::format("remove {} from your environment variables and from your app's .bat file", name);
  }

  bool check_integrated(const Gpu& gpu) {
    const auto discrete = std::ranges::find(view_.seen.gpus, false, &Gpu::integrated);
    if (!gpu.integrated || discrete == view_.seen.gpus.end()) return false;
    const auto name = users_variable();
    // Whoever asked for it with --gpu meant it.
    if (!name && patient_.choices.gpu) return false;
    const Remedy fix =
        name ? Remedy(remove_advice(*name))
        : patient_.origin == Origin::Wheel
            ? Remedy(fmt::format("set HIP_VISIBLE_DEVICES={} before you start your app", discrete->index))
            : own_command(env_, "install", {"--gpu", std::to_string(discrete->index)});
    add("igpu-selected", Severity::Error,
        fmt::format("torch would use the integrated {}, and not the {}", gpu.label(), discrete->label()), fix);
    return true;
  }

  void check_kernels(const Gpu& gpu) {
    Path folder = patient_.choices.rocblas.empty() ? view_.sdk.kernel_folder() : patient_.kernel_pack() / "library";
    const auto chosen = variable("ROCBLAS_TENSILE_LIBPATH");
    if (chosen) folder = typed_path(*chosen);
    if (has_kernels(list_folder(folder), gpu.gfx)) return;
    findings_.push_back(no_kernels_for(env_, gpu, view_.sdk, folder, catalog_));
    if (chosen) findings_.back().remedy = remove_advice("ROCBLAS_TENSILE_LIBPATH");
  }

  void advise(const Gpu& gpu) {
    const auto local = variable("LOCALAPPDATA");
    if (local && !is_file(Path(*local) / "ZLUDA/ComputeCache/zluda.db")) {
      add("cold-kernel-cache", Severity::Info,
          "ZLUDA has compiled no kernels yet, so the first run can take 30 minutes",
          own_command(env_, "warm", {}, "to do that now, on all cores, run"));
    }
    if (const auto drivers = recall_app(env_).warmed_on; drivers && *drivers != patient_.machine.drivers) {
      add("warm-again", Severity::Warning,
          "the display driver has changed since the card was prepared, so ZLUDA has to compile its kernels again",
          own_command(env_, "warm"));
    }
    if (const auto native = native_torch_for(gpu.gfx, env_, catalog_, recognise_app(catalog_.profiles, env_)))
      findings_.push_back(*native);
  }

  const Patient& patient_;
  const Environment& env_;
  const SdkView& view_;
  const Catalog& catalog_;
  Findings findings_;
};

}  // namespace

Findings check_machine(const Patient& patient, const Catalog& catalog) {
  if (!windows_system_folder()) {
    return {{"not-checked", Severity::Info,
             fmt::format("this is not Windows, so Windows' own DLLs, the driver{} were not checked",
                         patient.sdk ? " and the GPU" : ", the HIP SDK and the GPU"),
             "run zludapack doctor on the PC itself"}};
  }
  return patient.sdk && patient.sdk_fits() ? MachineChecker(patient, *patient.sdk, catalog).run() : Findings();
}

}  // namespace zludapack
