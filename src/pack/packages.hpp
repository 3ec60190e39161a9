#pragma once

#include "bundle/index.hpp"
#include "catalog/catalog.hpp"
#include "fetch/fetcher.hpp"
#include "files/file_set.hpp"
#include "python/lock_file.hpp"
#include "util/progress.hpp"
#include "util/version.hpp"

namespace zludapack::pack {

/// A wheel, laid out as it will stand in a runtime.
struct Package {
  std::string name;  ///< normalised
  FileSet files;
  bundle::BundleInput input;
};

/// Those of `--wheel` and the lock file that are for that Python, sorted by file name.
std::vector<python::WheelSource> choose_wheels(const catalog::RuntimeSpec& spec, const Version& python);
/// Throws, before any download, if a wheel's name shows a torch that the build cannot serve.
void require_fitting_wheels(const catalog::RuntimeSpec& spec, const std::string& python, const catalog::Build& build);
/// Fetches and checks each.
std::vector<Package> open_packages(const std::vector<python::WheelSource>& wheels, const Version& python, unsigned jobs,
                                   const fetch::Fetcher& fetcher, Reporter& reporter);

/// Warns of each `Requires-Dist` of a runtime's packages that the runtime does not meet, for that CPython on Windows.
void warn_of_unmet_requirements(const FileSet& runtime, const Version& python, Reporter& reporter);

}  // namespace zludapack::pack
