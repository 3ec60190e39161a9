#pragma once

#include "hip/sdk.hpp"

namespace zludapack::hip {

/// What the manifests know about GPUs. Lists hold patterns such as "gfx115?".
struct GpuFacts {
  Strings cdna;
  Strings integrated;
  Strings native_torch;                                            ///< AMD's own PyTorch for Windows runs on these
  Version native_python;                                           ///< from this Python on
  Strings native_arguments;                                        ///< for `pip install`, with GFX for the target
  std::vector<std::pair<std::string, std::string>> hsa_overrides;  ///< a pattern, and its HSA_OVERRIDE_GFX_VERSION
  std::vector<std::pair<Version, Strings>> usual_targets;          ///< the targets that each ROCm version adds

  /// "GCN", "RDNA" or "CDNA".
  std::string family(const std::string& gfx) const;
  std::optional<std::string> hsa_override(const std::string& gfx) const;
  Strings targets_for(const Version& rocm) const;
};

bool matches_any(const Strings& patterns, const std::string& gfx);

struct Gpu {
  int index = 0;
  std::string name;
  std::string gfx;  ///< without features such as ":xnack-"
  int pci_bus = -1;
  bool integrated = false;

  /// "AMD Radeon RX 6800 (gfx1030)".
  std::string label() const;
  /// The same card, wherever it stands in the list.
  bool is(const Gpu& other) const { return name == other.name && gfx == other.gfx && pci_bus == other.pci_bus; }
  bool operator==(const Gpu&) const = default;
};

struct GpuList {
  std::vector<Gpu> gpus;
  /// Why the list is not known, which is not the same as empty.
  std::optional<std::string> unknown_because;
};

std::vector<Gpu> parse_hip_info(std::string_view output, const GpuFacts& facts);
/// Asks the SDK's own hipInfo.exe, since SDKs differ in the cards they see. `visible` is HIP_VISIBLE_DEVICES.
GpuList list_gpus(const HipSdk& sdk, const GpuFacts& facts, const std::optional<std::string>& visible = {});
/// The HIP_VISIBLE_DEVICES that selects the GPU. It also counts adapters that HIP rejects, so it has to be tried.
int visible_index(const HipSdk& sdk, const GpuFacts& facts, const Gpu& gpu);

/// Whether the files of a rocBLAS `library` folder serve a target.
bool has_kernels(const Strings& files, const std::string& gfx);
/// The fewest files that serve it.
Strings kernel_files(const std::string& gfx);
Strings kernel_targets(const Strings& files);

}  // namespace zludapack::hip
