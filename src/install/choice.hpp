#pragma once

#include "install/machine.hpp"

namespace zludapack {

/// What narrows the choice.
struct Preferences {
  std::optional<int> gpu_index;
  std::optional<Gpu> bound_gpu;
  Path bound_sdk;
  Strings pack_kernels;  ///< the names in a kernel pack's library, which take the place of the SDK's
};

/// A build, an SDK and a GPU that go together.
struct Fit {
  const Build* build = nullptr;
  const SdkView* view = nullptr;
  std::optional<Gpu> gpu;
  bool has_kernels = false;
};

/// How well an SDK suits a build, going by their versions alone. More is better.
inline auto suitability(const Build& build, const HipSdk& sdk) {
  return std::tuple(build.loads_with(sdk.version), sdk.major() == build.rocm, contains(build.hip, sdk.version.str()),
                    sdk.version);
}

/// The GPU to use among those that an SDK sees: the one asked for, else a discrete one, else one with kernels.
Fit fit_of(const Build& build, const SdkView& view, const Preferences& preferences);

/// Every pair of a build and an SDK that it can load with, best first.
std::vector<Fit> rank_fits(const std::vector<const Build*>& builds, const std::vector<SdkView>& views,
                           const Preferences& preferences);
/// Whether the machine gives any reason to prefer the first, beyond a higher version.
bool is_clearly_better(const Fit& first, const Fit& second, const Preferences& preferences);

/// Null if the catalogue has no build for any of these SDKs.
const Build* best_build_for(const Catalog& catalog, const std::vector<SdkView>& views);
/// The flags that make `install` take that build, where it would otherwise keep a ROCm major and a kernel pack for one.
Strings flags_to_choose(const Build& build, std::optional<int> kept_rocm, std::optional<int> pack_rocm);

}  // namespace zludapack
