// All that an assessment goes by. Whatever it needs of the disk, the registry or another program is read here.
#pragma once

#include "components/goal.hpp"
#include "observe/app_files.hpp"
#include "observe/known_apps.hpp"
#include "observe/last_start.hpp"
#include "observe/loader.hpp"
#include "observe/machine.hpp"
#include "observe/requirements.hpp"
#include "observe/self_test_record.hpp"
#include "python/advice.hpp"

namespace zludapack::observe {

/// How ZLUDA came into an environment.
enum class Origin { Install, Wheel, Overlay, Script };

struct FoundZluda {
  Origin origin = Origin::Install;
  catalog::Build build;
  components::Choices choices;
  Path folder;
  Path kernel_pack;
  /// As the hook would find it. Failing that, the nearest, to show what it lacks.
  std::optional<SdkView> sdk;
};

struct StartupFailure : LoadFailure {
  bool stops_import = true;  ///< false for a DLL in `zluda` that torch does not load as it starts
  bool is_on_search_path = false;
  bool is_zludas_import = false;
};

/// A closer look at an environment whose torch is of the kind that it is set up for. Most of it concerns ZLUDA.
struct Inspection {
  FileFaults files;
  std::optional<catalog::AliasRule> lost_original;  ///< whose DLL passes its work on to one of NVIDIA's that is gone
  std::vector<FileRecord> lost_files;    ///< of torch and its parts, but for the DLLs whose loading is looked at
  std::optional<Path> overwritten_link;  ///< a hard link into a package cache, that a script has copied ZLUDA over
  Fix way_to_clear_cache;
  bool lacks_import_site = false;

  Path torch_lib;
  std::vector<StartupFailure> failures;
  bool starts_without_hook = false;  ///< looked at only where the hook will not run
  bool has_zluda_on_path = false;    ///< likewise
  bool has_sdk_lost_files = false;   ///< looked at only after a failure
  Strings hiprtc_in_sdk;             ///< likewise

  bool has_compiler = true;
  std::optional<hip::GpuList> visible_gpus;  ///< if a variable chooses among them
  Path kernel_folder;                        ///< the one that rocBLAS will read
  Strings kernels;
};

struct VcLibrary {
  Path file;
  Version version;
};

struct Observation {
  python::Environment env;
  Path real_root;
  bool root_has_ansi_name = true;
  bool is_base_missing = false;
  const catalog::PythonPin* lacking_python = nullptr;  ///< that a venv of ours borrows
  bool is_unfinished = false;                          ///< the app's packages are still to be installed
  bool lacks_vc_runtime = false;
  std::vector<VcLibrary> vc_libraries;  ///< each `msvcp140.dll` that may be loaded first

  std::optional<std::string> interrupted;  ///< the operation that did not end
  std::optional<components::Step> installed;
  bool has_changed_backend = false;  ///< an earlier step was on another
  bool is_shipped = false;
  std::optional<Error> lack_of_nvidia_dlls;
  std::optional<python::PackageTool> wheel_tool;  ///< if ZLUDA comes from the package zluda-runtime
  KnownApp note;

  std::optional<python::Torch> torch;
  python::PackageTool torch_tool;
  std::optional<Path> user_site_torch;
  std::vector<torch::InstalledPackage> packages;

  std::vector<catalog::Profile> profiles;  ///< the user's, given now or recorded, and then the built-in ones
  std::optional<apps::App> app;
  std::string start;                         ///< for `Choices`
  Strings start_candidates;                  ///< of an app without a profile
  std::optional<Requirements> requirements;  ///< if its venv is ours
  std::string recorded_app;                  ///< as in `Roots`
  bool has_users_launcher = false;           ///< a file of the user's has the launcher's name

  Machine machine;
  Path bound_sdk;

  // What an install was given or has fetched.
  std::optional<hip::HipSdk> given_sdk;
  bool has_unpacked_sdk = false;                ///< this run has, and it is the given one
  std::optional<catalog::Build> build_at_hand;  ///< from `--from`, or as its download turned out
  std::optional<PackFacts> pack;                ///< or else the installed one
  bool is_pack_new = false;
  std::vector<Error> bad_inputs;
  std::optional<Error> bad_pack;
  Strings unpinned;  ///< the downloads for which only HTTPS would vouch

  // The app as it is now, which an install has no need of.
  std::optional<FoundZluda> zluda;
  std::optional<Inspection> inspection;
  PayloadFacts payload;
  std::string named_variant;  ///< that the user of a shipped app has asked for
  std::optional<DamagedCopy> damaged_copy;
  std::optional<StartFailure> last_start;
  std::optional<SelfTestRecord> tested;

  /// It is a shipped app that runs on its maker's torch, with no backend.
  bool is_variant() const { return installed && installed->is_variant(); }
  bool has_launcher() const { return installed && installed->find(components::launcher_path()) != nullptr; }
};

/// The environment and its app. An install adds the machine, and what its request names.
/// `known_packages` spares a second reading of those that have not changed. What the request names overrules the
/// recorded.
Observation observe_environment(const python::Environment& env, const components::State& state,
                                const catalog::Catalog& catalog,
                                const std::optional<std::vector<torch::InstalledPackage>>& known_packages = {},
                                const InstallRequest& request = {});

/// Gives `seen.app` its script. Whatever has a start is an app, so this may also make one.
void observe_start(Observation& seen, const std::optional<std::string>& typed);

/// Adds the machine, and how all is now. It runs nothing from the environment, and no hipInfo that `earlier` has asked.
Observation observe_as_it_is(Observation seen, const components::State& state, const catalog::Catalog& catalog,
                             Depth depth, const Machine& earlier = {});

/// The store of the Pythons that zludapack keeps for apps that have none.
Path user_python_folder();

/// The folder that the user named, before it is known which Python its app is to run with.
struct AppFolder {
  std::optional<python::Environment> env;
  std::optional<Error> lack_of_python;  ///< if there is no `env`
  bool has_state = false;
  bool can_run = true;
  std::optional<python::TorchBuild> torch;

  std::optional<apps::App> app;
  Strings python_specifiers;      ///< that the app's own files give
  std::optional<Path> free_venv;  ///< where a venv of ours can go
  Path own_pythons;
  Machine machine;  ///< without its SDKs
};

/// Unless it `may_give_python`, an environment that is there is all that is looked for.
AppFolder observe_folder(const std::optional<Path>& named, bool may_give_python, const catalog::Catalog& catalog);

}  // namespace zludapack::observe
