#pragma once

// Which torch an environment should have. Nothing here reads the disk or the network.

#include "catalog/torch.hpp"
#include "python/torch.hpp"

namespace zludapack::torch {

struct TorchQuestion {
  std::string request = "auto";  ///< or a version: "2.7.1", "2.7.1+cu118", or "2.7" for its last patch
  std::optional<python::TorchBuild> installed;
  Version python;
  Version card_newest;  ///< empty for no limit; "2.3" allows every 2.3.x
  Version app_least;    ///< empty for no limit
  Version app_prefers;  ///< for an app that has no torch; empty for the newest
};

/// With neither a release nor a problem, torch stays as it is.
struct TorchChoice {
  const catalog::TorchRelease* release = nullptr;  ///< one of the facts' own
  /// By code: `usage` (not a version), `torch-rocm`, `torch-version` (no such build), `torch-python` (none for this
  /// Python), `torch-card` (none for both Python and card), `torch-app` (the app needs a newer one than those).
  std::optional<Error> problem;
  /// A version that was named is taken even if it is past the card's limit or the app's. This then says so.
  std::string warning;
};

TorchChoice choose_torch(const catalog::TorchFacts& facts, const TorchQuestion& question);

}  // namespace zludapack::torch
