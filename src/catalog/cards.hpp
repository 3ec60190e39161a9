// The manifests' `[[card]]` and `[[kernels]]` tables. docs/manifest.md describes the keys.
#pragma once

#include "hip/hip.hpp"
#include "util/toml.hpp"

namespace zludapack::catalog {

std::vector<hip::CardModel> read_cards(const std::vector<TomlValue>& manifests);

/// A community build of rocBLAS's kernels, for cards that AMD's SDK has none for.
struct KernelPackSource {
  Strings gfx;
  Strings hip;  ///< the SDK versions that it was built for
  std::string url;
  std::optional<Digest> sha256;  ///< without it, the digest that GitHub's API gives for the asset
  std::optional<uint64_t> size;

  bool is_for(const Version& sdk) const { return contains(hip, sdk.first(2).str()); }
};

std::vector<KernelPackSource> read_kernels(const std::vector<TomlValue>& manifests);

/// Null if the catalogue has no pack for this target and SDK.
const KernelPackSource* find_kernels(const std::vector<KernelPackSource>& packs, std::string_view gfx,
                                     const Version& sdk);
/// The entry for a pack that the user brought: by its hash, or else by the name of its file or unpacked folder.
const KernelPackSource* recognise_kernels(const std::vector<KernelPackSource>& packs, std::string_view name,
                                          const std::optional<Digest>& sha256);

/// One of AMD's installers of the HIP SDK. It has a hash, or else a signer.
struct SdkRelease {
  Version version;  ///< major and minor
  std::string url;
  std::optional<Digest> sha256;
  std::string signer;
  std::optional<uint64_t> size;
  uint64_t rough_size = 0;  ///< for showing: `size` where that is known, and 0 if neither is
  uint64_t disk_space = 0;  ///< the most that unpacking takes, besides the installer itself
  std::string terms;        ///< the link to AMD's terms
  std::string page;         ///< the link for installing by hand
  std::string referer;
  Strings targets;  ///< those that it has kernels for; empty if they are not known

  bool may_serve(const std::string& gfx) const { return targets.empty() || contains(targets, gfx); }
  std::string label() const { return "HIP SDK " + version.str(); }
};

/// The `[[sdk]]` entries, newest first. Of two for one version, the earlier manifest's stays.
std::vector<SdkRelease> read_sdk_releases(const std::vector<TomlValue>& manifests);
/// Throws a usage error that lists what there is.
const SdkRelease& select_sdk_release(const std::vector<SdkRelease>& releases, const std::string& version);

}  // namespace zludapack::catalog
