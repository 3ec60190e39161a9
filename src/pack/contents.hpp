// What goes into each kind of bundle.
#pragma once

#include "bundle/channel.hpp"
#include "catalog/zluda_files.hpp"
#include "fetch/minisign.hpp"
#include "pack/exclusions.hpp"
#include "python/lock_file.hpp"
#include "python/torch.hpp"

namespace zludapack::pack {

struct AppRecipe {
  catalog::AppSpec spec;
  fetch::PublicKeys keys;  ///< the one that signs it first; none if it is not signed
  Path output;             ///< passed over, if it lies among the app's files
};

/// Adds the app's folder, its launcher, its identity and its updater to a runtime.
void add_app(FileSet& runtime, const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files);

/// Throws unless `run` is in the runtime, and compiles. Without a Python on this machine, it only looks for the file.
void check_entry_point(Disk& disk, const FileSet& runtime, const catalog::AppSpec& app, const Version& python,
                       Reporter& reporter);
/// The zludapack.exe that the app ships. Empty if it has none. Throws if it is no program for Windows.
std::string read_updater(const catalog::AppSpec& app);
/// The app's setup program, by its name and its bytes. Nothing without an updater or an address for updates.
std::optional<std::pair<std::string, std::string>> setup_program(const AppRecipe& recipe, const std::string& channel,
                                                                 bool has_variants, Reporter& reporter);

/// Lists all that the files hold under its licence. It has the texts that are not among them.
Content notices_for(const FileSet& files, const bundle::BundleIndex& index);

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

/// Safe to extract over a Python. Where ZLUDA needs one of NVIDIA's DLLs, that stays, and the hook loads its alias
/// first.
bundle::BundleContents overlay_contents(const catalog::ZludaFiles& release, const catalog::Catalog& catalog);

/// The base as `install` would leave it, less the NVIDIA DLLs that no release in the catalogue uses.
bundle::BundleContents runtime_contents(RuntimeBase base, const catalog::ZludaFiles& release,
                                        const catalog::Catalog& catalog, Reporter& reporter);

/// The base with no ZLUDA and no hook. Throws if its torch is not for the variant's cards.
bundle::BundleContents variant_contents(RuntimeBase base, const catalog::Variant& variant);
/// Nothing if the runtime has none.
std::optional<python::TorchBuild> torch_in(const FileSet& runtime);

/// The files of a `zluda_runtime` wheel, with its `.dist-info` last.
std::vector<FileEntry> wheel_contents(const catalog::ZludaFiles& release, bundle::BundleIndex index,
                                      const catalog::Catalog& catalog);

}  // namespace zludapack::pack
