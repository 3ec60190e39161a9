#include "install/binding.hpp"

#include <fmt/format.h>

#include "components/kernel_pack.hpp"
#include "install/build_choice.hpp"
#include "install/problems.hpp"

namespace zludapack {
namespace {

Finding no_such_gpu(int index, const std::string& reason) {
  return Finding::of({Fault::Unsuitable, "gpu-missing", fmt::format("there is no GPU {}: {}", index, reason),
                      to_run({"zludapack", "detect"}, "to list the GPUs and their numbers")});
}

void bind_gpu(const Fit& fit, Resolution& resolution) {
  auto& bound = resolution.choices.gpu;
  if (!fit.gpu || (bound && bound->is(*fit.gpu))) return;
  resolution.gpu_is_new = fit.view->seen.gpus.size() > 1;
  bound = resolution.gpu_is_new ? fit.gpu : std::nullopt;
}

Strings explain(const Fit& fit, const InstallRequest& request, const Observation& seen) {
  const GpuList& gpus = fit.view->seen;
  const std::string version = fit.view->sdk.version.str();
  Strings notes{fmt::format("Found {}HIP SDK {}{}", seen.torch ? "torch " + seen.torch->build.version + ", " : "",
                            version, fit.gpu ? ", " + fit.gpu->label() : "")};
  if ((!seen.installed || request.upgrade) && !request.build.rocm && !request.build.from) {
    notes.push_back(
        fmt::format("Chose {}, because {}", fit.build->label(),
                    seen.machine.sdks.size() == 1
                        ? fmt::format("it fits HIP SDK {}", version)
                        : fmt::format("among HIP SDK {}, {} suits this PC best{}", seen.machine.sdk_versions(), version,
                                      fit.has_kernels ? ": it sees the GPU and has kernels for it" : "")));
  }
  if (gpus.gpus.size() > 1 && fit.gpu && !request.gpu) {
    notes.push_back(fmt::format("Chose the {} {} among {}; --gpu picks another",
                                fit.gpu->integrated ? "integrated" : "discrete", fit.gpu->name,
                                count_of(gpus.gpus.size(), "GPU")));
  }
  if (gpus.unknown_because && seen.machine.is_windows)
    notes.push_back("No GPU was chosen or checked, because " + *gpus.unknown_because);
  return notes;
}

void check_fit(const Fit& fit, const InstallRequest& request, const Observation& seen, const Catalog& catalog,
               Resolution& resolution) {
  const Build& build = *fit.build;
  const HipSdk& sdk = fit.view->sdk;
  const GpuList& gpus = fit.view->seen;
  Findings& problems = resolution.machine_problems;
  if (!build.hip.empty() && !contains(build.hip, sdk.version.str()) && build.loads_with(sdk.version)) {
    problems.push_back({"hip-sdk-untried", Severity::Warning,
                        fmt::format("{} is known to work with HIP SDK {}, and not with {}", build.name(),
                                    join(build.hip, " and "), sdk.version.str())});
  }
  if (request.gpu && !fit.gpu) {
    problems.push_back(
        no_such_gpu(*request.gpu, gpus.unknown_because.value_or("the SDK sees " + count_of(gpus.gpus.size(), "GPU"))));
  } else if (!fit.gpu && !gpus.unknown_because) {
    problems.push_back(sdk_sees_no_gpu(seen.env, sdk, seen.machine));
    if (sdk.found_by == "zludapack" && resolution.torch_swap && !request.gfx && !request.ignore_compatibility) {
      problems.back().message += ", so torch was not downloaded: the display driver is missing, too old or too new";
      problems.back().refusal = Fault::Unsuitable;
    }
  } else if (fit.gpu && !fit.has_kernels && resolution.choices.rocblas.empty() && !request.rocblas &&
             !request.rocblas_auto) {
    problems.push_back(no_kernels_for(seen.env, *fit.gpu, sdk, sdk.path / "bin/rocblas/library", catalog));
  }
}

/// Returns the GPU that will be used, if that is known.
std::optional<Gpu> bind_sdk(const InstallRequest& request, const Observation& seen, const Catalog& catalog,
                            Resolution& resolution) {
  const Build& build = *resolution.build;
  Findings& problems = resolution.machine_problems;
  if (seen.machine.sdks.empty()) {
    if (request.gpu) problems.push_back(no_such_gpu(*request.gpu, "no HIP SDK was found to list them"));
    if (seen.torch) resolution.notes.push_back("Found torch " + seen.torch->build.version);
    problems.push_back(no_sdk_for(seen.env, build, seen.machine));
    return resolution.choices.gpu;
  }
  const Preferences preferences = preferences_of(request, seen);
  const auto fits = rank_fits({&build}, seen.machine.sdks, preferences);
  if (fits.empty()) {
    problems.push_back(Finding::of(sdk_mismatch(build, request, seen, catalog)));
    if (request.ignore_compatibility) problems.back().refusal.reset();
  }
  const Fit fit = fits.empty() ? fit_of(build, seen.machine.sdks[0], preferences) : fits[0];
  resolution.sdk = fit.view->sdk;
  resolution.choices.hip_path = fit.view->sdk.path.below(seen.real_root).value_or(fit.view->sdk.path.display());
  bind_gpu(fit, resolution);
  resolution.notes = explain(fit, request, seen);
  check_fit(fit, request, seen, catalog, resolution);
  return fit.gpu ? fit.gpu : resolution.choices.gpu;
}

/// `longest_path` is from the pack's folder.
std::optional<Error> check_pack_place(const Observation& seen, size_t longest_path) {
  constexpr size_t kMaxAnsiPath = 259;
  if (seen.root_has_ansi_name && (seen.env.root / kernel_pack_folder()).str().size() + 1 + longest_path <= kMaxAnsiPath)
    return std::nullopt;
  return bad_pack(fmt::format("rocBLAS could not read kernels in {}: the path is too long, or has letters that "
                              "Windows' code page lacks",
                              seen.env.root.display()),
                  "move the app to a short path of plain letters, such as C:\\AI, and install there");
}

std::optional<Error> check_pack(const Observation& seen, const Build& build, const std::optional<Gpu>& gpu) {
  const PackFacts& pack = *seen.pack;
  const auto another_or_none = [](const std::string& what_for) {
    return to_pass(fmt::format("pass a pack for {} with", what_for), {"--rocblas"})
        .or_else(to_pass("do without with", {"--no-rocblas"}));
  };
  if (!seen.is_pack_new && seen.installed->build.rocm != build.rocm) {
    return bad_pack(fmt::format("{} was installed for ROCm {}, and this is {}", pack.name, seen.installed->build.rocm,
                                build.label()),
                    another_or_none("the new SDK"));
  }
  if (gpu && !has_kernels(pack.kernels, gpu->gfx)) {
    const Strings targets = kernel_targets(pack.kernels);
    return bad_pack(fmt::format("{} has no kernels for {}; it is for {}", pack.name, gpu->label(),
                                targets.empty() ? "no GPU" : join_some(targets, 8)),
                    another_or_none(gpu->gfx));
  }
  if (pack.rocm.value_or(build.rocm) != build.rocm) {
    return bad_pack(fmt::format("{} is for HIP SDK {}, and this is {}", pack.name, *pack.rocm, build.label()),
                    "get the pack for HIP SDK " + join(build.wanted_sdks(), " or "));
  }
  return check_pack_place(seen, pack.longest_path);
}

/// The catalogue's entry for the pack, if that is for another SDK.
const KernelPackSource* entry_for_other_sdk(const PackFacts& pack, const Resolution& resolution,
                                            const Catalog& catalog) {
  const KernelPackSource* entry = recognise_kernels(catalog.kernels, pack.name, pack.sha256);
  return entry != nullptr && resolution.sdk && !entry->is_for(resolution.sdk->version) ? entry : nullptr;
}

/// For `--rocblas auto`. An installed pack stays if it still fits.
void choose_pack(const Observation& seen, const Catalog& catalog, const std::optional<Gpu>& gpu,
                 Resolution& resolution) {
  if (seen.pack && !check_pack(seen, *resolution.build, gpu) &&
      entry_for_other_sdk(*seen.pack, resolution, catalog) == nullptr)
    return;
  resolution.choices.rocblas.clear();
  if (!resolution.sdk) return;
  const HipSdk& sdk = *resolution.sdk;
  if (!gpu) {
    return resolution.machine_problems.push_back({"card-unknown", Severity::Warning,
                                                  "the card is not known, so no kernels were chosen for it",
                                                  to_pass("name its target, as in", {"--gfx", "gfx1030"})});
  }
  const auto view = std::ranges::find(seen.machine.sdks, sdk.path, [](const SdkView& one) { return one.sdk.path; });
  if (has_kernels(view->kernels, gpu->gfx)) return;
  resolution.gfx = gpu->gfx;
  resolution.pack_to_fetch = find_kernels(catalog.kernels, gpu->gfx, sdk.version);
  std::optional<Error> problem = check_pack_place(seen, 0);
  if (resolution.pack_to_fetch == nullptr)
    problem = no_kernels_for(seen.env, *gpu, sdk, sdk.path / "bin/rocblas/library", catalog).as_error();
  if (problem) resolution.machine_problems.push_back(Finding::of(*problem));
}

}  // namespace

void bind_to_machine(const InstallRequest& request, const Observation& seen, const Catalog& catalog,
                     Resolution& resolution) {
  if (const auto problem = driver_problem(seen.env, *resolution.build, seen.machine, catalog))
    resolution.machine_problems.push_back(*problem);
  auto gpu = bind_sdk(request, seen, catalog, resolution);
  if (const auto& card = resolution.card; card && (request.gfx || (!gpu && request.finishes())))
    gpu = Gpu{.name = card->name, .gfx = card->model.value().gfx};
  if (request.rocblas_auto && !seen.is_pack_new) choose_pack(seen, catalog, gpu, resolution);
  if (resolution.choices.rocblas.empty()) return;
  if (const KernelPackSource* entry = entry_for_other_sdk(*seen.pack, resolution, catalog)) {
    resolution.machine_problems.push_back(
        {"kernel-pack-other-sdk", Severity::Warning,
         fmt::format("{} was built for HIP SDK {}, and this is {}", seen.pack->name, join(entry->hip, " and "),
                     resolution.sdk->version.str()),
         own_command(seen.env, "install", {"--rocblas", "auto"}, "if the app fails or its results are wrong, run")});
  }
  if (const auto problem = check_pack(seen, *resolution.build, gpu))
    resolution.machine_problems.push_back(Finding::of(*problem));
}

}  // namespace zludapack
