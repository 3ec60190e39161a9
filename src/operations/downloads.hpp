// What a plan needs from the network, and the disk space for it.
#pragma once

#include "assess/assessment.hpp"

namespace zludapack {

struct ListedDownload {
  enum class Kind { Python, Sdk, Kernels, Wheel, Zluda };
  Kind kind = Kind::Zluda;
  Download download;
  std::optional<uint64_t> to_fetch;  ///< 0 if the cache has it; nothing if the server does not tell
  uint64_t unpacked = 0;             ///< an estimate
  std::string package;               ///< of a wheel
};

Download download_of(const SdkRelease& release);
Download download_of(const KernelPackSource& pack, const std::string& gfx);

/// In the swap's order. It reads the index's pages.
std::vector<Download> wheel_downloads(const InstallRequest& request, const TorchSwap& swap, const Environment& env,
                                      const Catalog& catalog, const Fetcher& fetcher);

/// It reads index pages and asks for sizes, and fetches no
/// file. Throws if nothing vouches for one of them.
std::vector<ListedDownload> list_downloads(const InstallRequest& request, const InstallPlan& plan,
                                           const Environment& env, const Catalog& catalog, const Fetcher& fetcher);

std::vector<SpaceNeed> space_for(const std::vector<ListedDownload>& downloads, const Environment& env,
                                 const Fetcher& fetcher);

}  // namespace zludapack
