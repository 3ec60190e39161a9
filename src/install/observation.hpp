#pragma once

#include "apps/app.hpp"
#include "install/finding.hpp"
#include "install/kernel_files.hpp"
#include "install/machine.hpp"
#include "python/torch.hpp"
#include "torch/packages.hpp"

namespace zludapack {

/// All that `resolve` goes by, besides the request and the catalogue.
struct Observation {
  Environment env;
  Path real_root;
  bool root_has_ansi_name = true;
  std::optional<Step> installed;
  bool is_shipped = false;
  std::optional<Error> lack_of_nvidia_dlls;
  std::optional<Remedy> way_to_remove_wheel;  ///< if ZLUDA comes from the package zluda-runtime
  std::optional<Finding> own_zluda;           ///< if the app brings one

  std::optional<Torch> torch;
  std::string torch_cuda;  ///< that the build has to serve
  std::optional<Path> user_site_torch;
  Remedy way_to_fitting_torch;
  Remedy way_to_reinstall_torch;

  std::optional<App> app;
  std::vector<InstalledPackage> packages;
  const PythonPin* lacking_python = nullptr;  ///< that a venv of ours borrows
  bool is_unfinished = false;                 ///< pip is still to install the app's requirements
  std::optional<Finding> missing_git;
  bool has_launcher = false;        ///< the installed step has
  std::string recorded_app;         ///< as in `Roots`
  bool has_users_launcher = false;  ///< a file of the user's has the launcher's name

  Machine machine;
  Path user_sdks;
  bool lacks_vc_runtime = false;
  std::optional<HipSdk> given_sdk;
  bool has_unpacked_sdk = false;  ///< this run has, and it is the given one
  Path bound_sdk;

  std::optional<Build> build_at_hand;  ///< from `--from`, or as its download turned out
  std::optional<PackFacts> pack;       ///< the one that was given or fetched, or else the installed one
  bool is_pack_new = false;
  /// What was wrong with `--hip-path` and `--from`, and with `--rocblas`.
  std::vector<Error> bad_inputs;
  std::optional<Error> bad_pack;
};

/// Looks at the environment. The caller adds the machine, and what the request names.
Observation observe(const Environment& env, const State& state, const Catalog& catalog);
/// Adds the app and its packages, which a plain `install` has no use for.
void observe_app(Observation& seen, const State& state, const Catalog& catalog);

}  // namespace zludapack
