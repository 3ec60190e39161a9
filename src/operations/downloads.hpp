// What a plan needs from the network, and the disk space for it.
#pragma once

#include "assess/assessment.hpp"

namespace zludapack::operations {

struct ListedDownload {
  enum class Kind { Python, Sdk, Kernels, Wheel, Zluda };
  Kind kind = Kind::Zluda;
  fetch::Download download;
  std::optional<uint64_t> to_fetch;  ///< 0 if the cache has it; nothing if the server does not tell
  uint64_t unpacked = 0;             ///< an estimate
  std::string package;               ///< of a wheel
};

fetch::Download download_of(const catalog::SdkRelease& release);
fetch::Download download_of(const catalog::KernelPackSource& pack, const std::string& gfx);

/// In the swap's order. It reads the index's pages.
std::vector<fetch::Download> wheel_downloads(const InstallRequest& request, const torch::TorchSwap& swap,
                                             const python::Environment& env, const catalog::Catalog& catalog,
                                             const fetch::Fetcher& fetcher);

/// It reads index pages and asks for sizes, and fetches no
/// file. Throws if nothing vouches for one of them.
std::vector<ListedDownload> list_downloads(const InstallRequest& request, const assess::InstallPlan& plan,
                                           const python::Environment& env, const catalog::Catalog& catalog,
                                           const fetch::Fetcher& fetcher);

std::vector<SpaceNeed> space_for(const std::vector<ListedDownload>& downloads, const python::Environment& env,
                                 const fetch::Fetcher& fetcher);

}  // namespace zludapack::operations
