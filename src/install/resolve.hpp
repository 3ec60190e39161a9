#pragma once

#include "install/finding.hpp"
#include "install/observation.hpp"
#include "install/request.hpp"
#include "torch/swap.hpp"

namespace zludapack {

/// One of the catalogue's installers, or else one that the user gave.
struct SdkSource {
  const SdkRelease* release = nullptr;
  Path file;
};

struct LauncherFile {
  std::string app;  ///< as in `Roots`
  std::string text;
};

/// What to install, and all that stands in the way.
struct Resolution {
  Findings tree_problems;     ///< with the request, the environment and its torch
  Findings machine_problems;  ///< with the SDK, the card and the kernel pack
  Strings notes;              ///< what was found and chosen, and why

  std::optional<Build> build;       ///< nothing if it cannot be chosen, or only a download will tell
  bool is_installed_build = false;  ///< so its files need no download
  Choices choices;
  std::optional<HipSdk> sdk;
  /// The bound GPU's index is still the one that hipInfo lists, and has to be tried.
  bool gpu_is_new = false;

  std::optional<Card> card;
  const PythonPin* python_to_unpack = nullptr;
  std::optional<SdkSource> sdk_to_unpack;
  const KernelPackSource* pack_to_fetch = nullptr;
  std::string gfx;  ///< that the pack is for
  std::optional<TorchSwap> torch_swap;
  std::optional<LauncherFile> launcher;

  /// Only unpacking tells that file's version, and so the build.
  bool awaits_sdk_file() const { return sdk_to_unpack && sdk_to_unpack->release == nullptr; }
  Findings problems() const;
  /// The first problem for which `install` does not go on.
  std::optional<Error> refusal() const;
};

/// Reads neither disk nor network.
Resolution resolve(const InstallRequest& request, const Observation& seen, const Catalog& catalog);

}  // namespace zludapack
