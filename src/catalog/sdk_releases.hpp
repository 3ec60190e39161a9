#pragma once

#include "util/hash.hpp"
#include "util/toml.hpp"
#include "util/version.hpp"

namespace zludapack {

/// One of AMD's installers of the HIP SDK. It has a hash, or else a signer.
struct SdkRelease {
  Version version;  ///< major and minor
  std::string url;
  std::optional<Digest> sha256;
  std::string signer;
  std::optional<uint64_t> size;
  uint64_t rough_size = 0;  ///< for showing: `size` where that is known, and 0 if neither is
  uint64_t room = 0;        ///< the most that unpacking takes, besides the installer itself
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

}  // namespace zludapack
