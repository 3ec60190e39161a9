#pragma once

// What is installed in an environment's own site-packages, as pip would see it.

#include "python/environment.hpp"

namespace zludapack::torch {

/// One `.dist-info` or `.egg-info`. A broken upgrade can leave two for one package.
struct InstalledPackage {
  std::string name;      ///< normalised
  std::string version;   ///< empty if its metadata is gone
  Strings requirements;  ///< as `Requires-Dist` spells them
  std::string info;      ///< its name in site-packages
};

std::vector<InstalledPackage> read_packages(const python::Environment& env);

/// The fewest paths that hold these packages, from the environment's root and spelled as on disk: each folder of
/// site-packages that no other package has a file in, and single files elsewhere. All exist, and none lies in another.
/// A package with no RECORD, or with no metadata at all, is found by the names that such a package has.
std::vector<RelPath> paths_of_packages(const python::Environment& env, const std::vector<InstalledPackage>& installed,
                                       const Strings& names);

}  // namespace zludapack::torch
