// The `[uv]` and `[[package]]` tables of the manifests. docs/manifest.md describes their keys.
#pragma once

#include "util/hash.hpp"
#include "util/toml.hpp"
#include "util/version.hpp"

namespace zludapack::catalog {

/// What some versions of a package need and do not declare.
struct UndeclaredNeeds {
  std::string name;  ///< normalised
  Version since;
  Version before;  ///< empty for no end
  Version needs_torch;
  Strings prefers;      ///< limits on other packages, which give way to the app's own requirements
  std::string program;  ///< that it runs, such as "ffmpeg"
  std::string module;   ///< an app that imports this gets the package, though it does not list it
  Strings brings;       ///< for torch: names that came with `since`

  bool holds(const std::string& package, const Version& version) const {
    return package == name && version >= since && (before.empty() || version < before);
  }
};

struct PackageFacts {
  std::string uv_version;
  Digest uv_sha256;  ///< of its wheel for Windows
  std::vector<UndeclaredNeeds> rules;
};

PackageFacts read_package_facts(const std::vector<TomlValue>& manifests);

}  // namespace zludapack::catalog
