// AMD's SDKs, the GPUs that they see, and the cards that Windows lists.
#pragma once

#include <map>

#include "platform/files.hpp"
#include "platform/system.hpp"
#include "util/version.hpp"

namespace zludapack::hip {

/// AMD's HIP SDK for Windows.
struct HipSdk {
  Path path;
  Version version;       ///< major and minor
  std::string found_by;  ///< a variable's name, "hipconfig", "Program Files", "zludapack" or "--hip-path"

  int major() const { return version[0]; }
  Path bin() const { return locate(path, "bin"); }
  Path kernel_folder() const { return locate(path, "bin/rocblas/library"); }
};

/// Where SDKs are unpacked for this user, each in a folder named for its major and minor version.
Path user_sdk_folder();

/// Accepts a folder, or its `bin`, by the files in it.
std::optional<HipSdk> open_sdk(const Path& folder, const std::string& found_by);
/// Every SDK that this machine shows, newest first.
std::vector<HipSdk> find_sdks();
/// "5.7 and 6.2".
std::string versions_of(const std::vector<HipSdk>& sdks);
/// The SDKs that would be found if they had their `rocblas.dll`, which kernel guides have people rename.
std::vector<HipSdk> find_incomplete_sdks();

/// The DLL that the display driver brings for a HIP major version.
std::string runtime_name(int major);
std::optional<Path> driver_runtime(int major);
/// Whether the driver or else the SDK has it.
bool has_runtime(const HipSdk& sdk);

/// The HIP version that an imported DLL's name gives away: a major, or for hiprtc a major and a minor.
std::optional<Version> hip_version_of_import(std::string_view dll);

/// What the manifests know about GPUs. Lists hold patterns such as "gfx115?".
struct GpuFacts {
  Strings cdna;
  Strings integrated;
  Strings native_torch;                                            ///< AMD's own PyTorch for Windows runs on these
  std::vector<std::pair<std::string, std::string>> hsa_overrides;  ///< a pattern, and its HSA_OVERRIDE_GFX_VERSION
  std::vector<std::pair<Version, Strings>> usual_targets;          ///< the targets that each ROCm version adds
  std::map<std::string, int> nvidia;  ///< compute capabilities, such as 75, by the first PCI id of each run of cards

  int capability_of(const std::string& nvidia_id) const {
    return nvidia.upper_bound(nvidia_id) == nvidia.begin() ? 0 : std::prev(nvidia.upper_bound(nvidia_id))->second;
  }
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

// The PC's graphics cards as Windows lists them, which needs no SDK.

/// What the catalogue knows of the cards that have one gfx target.
struct CardModel {
  std::string gfx;
  Strings pci_ids;       ///< four hex digits in lower case, of vendor 1002
  Strings hip;           ///< the SDK versions that serve it, best first
  Version newest_torch;  ///< empty if it runs every torch that ZLUDA does
  Version best_torch;    ///< empty if that is the newest

  bool is_served_by(const Version& sdk) const { return contains(hip, sdk.first(2).str()); }
};

/// Null if the catalogue does not know the target.
const CardModel* find_card_model(const std::vector<CardModel>& models, std::string_view gfx);

struct Card {
  std::string name;
  std::string vendor_id;  ///< four hex digits in lower case, like `device_id`
  std::string device_id;
  std::optional<CardModel> model;  ///< for an AMD card that the catalogue knows
  bool integrated = false;
  std::string amd_driver;  ///< its version; empty if the card runs on another maker's driver, or on none

  bool is_amd() const { return vendor_id == "1002"; }
  bool is_nvidia() const { return vendor_id == "10de"; }
  /// "AMD Radeon RX 6600 (gfx1032)".
  std::string label() const;
};

/// Those of AMD's display drivers, among the adapters that are plugged in.
Strings amd_driver_versions(const std::vector<DisplayAdapter>& adapters = display_adapters());

/// The PCI cards that are plugged in, the best for ZLUDA first: AMD's, then discrete ones, then known ones.
/// `integrated` holds patterns of gfx targets.
std::vector<Card> identify_cards(const std::vector<DisplayAdapter>& adapters, const std::vector<CardModel>& models,
                                 const Strings& integrated);

/// Whether the PC shows cards, and none is AMD's. One that shows none, as off Windows, is not judged.
bool has_only_other_cards(const std::vector<Card>& cards);
/// Whether the best card is AMD's, and lacks AMD's driver.
bool lacks_amd_driver(const std::vector<Card>& cards);

/// ROCm as it is installed on Linux and in WSL.
struct Rocm {
  Path path;
  Version version;
  std::string found_by;
  bool in_wsl = false;
  GpuList agents;

  bool supports_hipblaslt(const std::string& gfx) const;
};

/// The first one found, or the first of that major version.
std::optional<Rocm> find_rocm(const GpuFacts& facts, std::optional<int> major = std::nullopt);
std::vector<Gpu> parse_rocminfo(std::string_view output);

using Variables = std::vector<std::pair<std::string, std::string>>;

/// What builds of ROCm extensions for torch read.
Variables build_variables(const Path& rocm, const Version& version, const Strings& targets);

/// A script that sets them, for "bash", "powershell", "cmd", or the file that GitHub Actions names in GITHUB_ENV.
std::string variables_script(const Variables& variables, const std::string& shell);

}  // namespace zludapack::hip
