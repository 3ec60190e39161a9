#pragma once

#include "cli/flags.hpp"
#include "install/request.hpp"

namespace zludapack {

/// The options with which `install` also sees to torch, the SDK, the kernels and a launcher.
struct FinishingOptions {
  bool is_auto = false;
  bool launcher = false;
  bool accepts_amd_terms = false;
  MaybeText python, torch, torch_index, sdk, gfx;

  void declare(Flags& flags);
  /// Only `--gfx` and `--torch-index`, which `setup` takes too.
  void declare_sources(Flags& flags);
  /// `--auto` fills in what the request leaves open.
  InstallRequest added_to(InstallRequest request) const;
};

}  // namespace zludapack
