#include "install/choice.hpp"

namespace zludapack {
namespace {

/// Reasons to prefer a fit, weightiest first.
auto evidence(const Fit& fit, const Preferences& preferences) {
  const HipSdk& sdk = fit.view->sdk;
  const bool may_have_gpu = fit.gpu || fit.view->seen.unknown_because;
  return std::tuple(sdk.path == preferences.bound_sdk && may_have_gpu, fit.gpu.has_value(), may_have_gpu,
                    fit.gpu && !fit.gpu->integrated, fit.view->has_runtime, fit.has_kernels);
}

}  // namespace

Fit fit_of(const Build& build, const SdkView& view, const Preferences& preferences) {
  const Strings& kernels = preferences.pack_kernels.empty() ? view.kernels : preferences.pack_kernels;
  const auto merit = [&](const Gpu& gpu) {
    return std::tuple(preferences.bound_gpu && preferences.bound_gpu->is(gpu), !gpu.integrated,
                      has_kernels(kernels, gpu.gfx));
  };
  Fit fit{&build, &view};
  for (const auto& gpu : view.seen.gpus) {
    if (preferences.gpu_index.value_or(gpu.index) == gpu.index && (!fit.gpu || merit(gpu) > merit(*fit.gpu)))
      fit.gpu = gpu;
  }
  fit.has_kernels = fit.gpu && has_kernels(kernels, fit.gpu->gfx);
  return fit;
}

std::vector<Fit> rank_fits(const std::vector<const Build*>& builds, const std::vector<SdkView>& views,
                           const Preferences& preferences) {
  std::vector<Fit> fits;
  for (const Build* build : builds) {
    for (const auto& view : views) {
      if (build->loads_with(view.sdk.version)) fits.push_back(fit_of(*build, view, preferences));
    }
  }
  std::ranges::stable_sort(fits, std::greater{}, [&](const Fit& fit) {
    return std::pair(evidence(fit, preferences), suitability(*fit.build, fit.view->sdk));
  });
  return fits;
}

bool is_clearly_better(const Fit& first, const Fit& second, const Preferences& preferences) {
  return evidence(first, preferences) > evidence(second, preferences);
}

const Build* best_build_for(const Catalog& catalog, const std::vector<SdkView>& views) {
  const auto fits = rank_fits(catalog.candidates(std::nullopt), views, {});
  return fits.empty() ? nullptr : fits[0].build;
}

Strings flags_to_choose(const Build& build, std::optional<int> kept_rocm, std::optional<int> pack_rocm) {
  Strings flags{"--release", build.release};
  if (kept_rocm != build.rocm) flags.insert(flags.end(), {"--rocm", std::to_string(build.rocm)});
  if (pack_rocm && pack_rocm != build.rocm) flags.emplace_back("--no-rocblas");
  return flags;
}

}  // namespace zludapack
