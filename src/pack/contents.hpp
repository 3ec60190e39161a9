// What goes into each kind of bundle.
#pragma once

#include "bundle/writer.hpp"
#include "catalog/zluda_files.hpp"
#include "fetch/minisign.hpp"
#include "pack/exclusions.hpp"
#include "python/lock_file.hpp"

namespace zludapack::pack {

struct AppRecipe {
  catalog::AppSpec spec;
  std::optional<fetch::PublicKey> key;
  Path output;  ///< passed over, if it lies among the app's files
};

/// Adds the app's folder, its launcher, its identity and its updater to a runtime.
void add_app(FileSet& runtime, const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files);

/// A Python with torch, before ZLUDA.
struct RuntimeBase {
  FileSet files;
  std::vector<bundle::BundleInput> inputs;
};

/// Where a runtime's Python comes from: a tree, a zip on disk, or else the catalogue.
struct RuntimeRecipe {
  catalog::RuntimeSpec spec;
  std::optional<Path> python_zip;
  unsigned jobs = 1;
  std::optional<AppRecipe> app;
};

/// The version in a bundle's name: "3.12" for a tree, "3.12.10" for a zip where that can be told.
std::string python_label(const RuntimeRecipe& recipe, const catalog::Catalog& catalog);

RuntimeBase load_runtime_base(const RuntimeRecipe& recipe, const std::string& python, const catalog::Catalog& catalog,
                              const fetch::Fetcher& fetcher, Reporter& reporter);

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

// What goes into each kind of bundle.

/// Safe to extract over a Python. Where ZLUDA needs one of NVIDIA's DLLs, that stays, and the hook loads its alias
/// first.
bundle::BundleContents overlay_contents(const catalog::ZludaFiles& release, const catalog::Catalog& catalog);

/// The base as `install` would leave it, less the NVIDIA DLLs that no release in the catalogue uses.
bundle::BundleContents runtime_contents(RuntimeBase base, const catalog::ZludaFiles& release,
                                        const catalog::Catalog& catalog, Reporter& reporter);

/// The files of a `zluda_runtime` wheel, with its `.dist-info` last.
std::vector<FileEntry> wheel_contents(const catalog::ZludaFiles& release, bundle::BundleIndex index,
                                      const catalog::Catalog& catalog);

}  // namespace zludapack::pack
