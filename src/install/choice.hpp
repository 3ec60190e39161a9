#pragma once

#include "base/reporter.hpp"
#include "catalog/catalog.hpp"

namespace zludapack {

/// An SDK, with the GPUs that it sees.
struct SdkView {
  HipSdk sdk;
  GpuList seen;
};

std::vector<SdkView> view_sdks(const std::vector<HipSdk>& sdks, const GpuFacts& facts);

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

/// The GPU to use among those that an SDK sees: the one asked for, else a discrete one, else one with kernels.
Fit fit_of(const Build& build, const SdkView& view, const Preferences& preferences);

/// Every pair of a build and an SDK that it can load with, best first.
std::vector<Fit> rank_fits(const std::vector<const Build*>& builds, const std::vector<SdkView>& views,
                           const Preferences& preferences);
/// Whether the machine gives any reason to prefer the first, beyond a higher version.
bool is_clearly_better(const Fit& first, const Fit& second, const Preferences& preferences);

/// The flags of an `install` that would work with one of these SDKs, if the catalogue has a build for one.
std::optional<std::string> flags_that_fit(const Catalog& catalog, const std::vector<SdkView>& views, int present_rocm);

}  // namespace zludapack
