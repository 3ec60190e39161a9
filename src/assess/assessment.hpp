// What to install, and every problem. Nothing in this folder reads a disk, the registry or a network.
#pragma once

#include "observe/observation.hpp"
#include "observe/self_test.hpp"

namespace zludapack::assess {

/// An error keeps the app from working.
enum class Severity { Error, Warning, Info };

struct Problem {
  Code code;
  Severity severity = Severity::Error;
  std::string message;
  Fix fix;
  std::string chain;             ///< the imports that lead to the cause, if there are any
  std::optional<Fault> refusal;  ///< if `install` does not go on

  static Problem of(const Error& error) {
    return {error.code(), Severity::Error, error.what(), error.fix(), "", error.fault()};
  }
  Error as_error() const { return {refusal.value_or(Fault::Unsuitable), code, message, fix}; }
};

using Problems = std::vector<Problem>;

inline bool has_error(const Problems& problems) {
  return std::ranges::count(problems, Severity::Error, &Problem::severity) > 0;
}

inline bool has_code(const Problems& problems, Code code) {
  return std::ranges::find(problems, code, &Problem::code) != problems.end();
}

/// One of the catalogue's installers, or else one that the user gave.
struct SdkSource {
  const catalog::SdkRelease* release = nullptr;
  Path file;
};

struct LauncherFile {
  std::string app;  ///< as in `Roots`
  std::string text;
};

/// What the app is to run on. With no request, it is what the app runs on now.
struct InstallPlan {
  components::Choices choices;
  std::optional<hip::Card> card;
  const catalog::TorchFacts* torches = nullptr;  ///< the backend's
  Strings other_backends;                        ///< that may serve too, if the backend was still open
  bool is_recommended = false;                   ///< over those
  bool needs_build = false;
  std::optional<catalog::Build> build;  ///< nothing if it cannot be chosen, or only a download will tell
  bool is_installed_build = false;      ///< so its files need no download
  std::optional<observe::SdkView> sdk;
  std::optional<hip::Gpu> gpu;
  /// The bound GPU's index is still the one that hipInfo lists, and has to be tried.
  bool gpu_is_new = false;

  const catalog::PythonPin* python_to_unpack = nullptr;
  std::optional<SdkSource> sdk_to_unpack;
  const catalog::KernelPackSource* pack_to_fetch = nullptr;
  std::string pack_gfx;  ///< that the pack is for
  std::optional<torch::TorchSwap> torch_swap;
  /// The torch that the app's packages have to be resolved for, before the plan is whole.
  const catalog::TorchRelease* torch_to_resolve = nullptr;
  bool overrules_app = false;             ///< the user has named that torch, now or earlier
  std::optional<resolve::Lock> packages;  ///< for uv to install
  std::optional<LauncherFile> launcher;
  Strings notes;  ///< what was found and chosen, and why

  /// Only unpacking tells that file's version, and so the build.
  bool awaits_sdk_file() const { return sdk_to_unpack && sdk_to_unpack->release == nullptr; }
};

struct Assessment {
  InstallPlan plan;
  Problems problems;  ///< a cause stands before its effects

  /// The first problem for which `install` does not go on.
  std::optional<Error> refusal() const;
  Problems besides_refusal() const;
};

/// The app as that request would leave it.
Assessment assess(const InstallRequest& request, const observe::Observation& seen, const catalog::Catalog& catalog);
/// The app as it is. One without ZLUDA also has the problems that a plain install would meet.
Problems assess(const observe::Observation& seen, const catalog::Catalog& catalog);
/// For an app that is set up: one for each other backend that could serve it.
std::vector<Fix> changes_of_backend(const observe::Observation& seen, const catalog::Catalog& catalog);

// The filters through which each command shows that one list.
/// For `status`: those of the install and its torch. To it, a ZLUDA that came in another way is none.
Problems problems_of_install(Problems problems);
/// For `verify` and `repair`: the same, without whether that torch suits the app and the card.
Problems problems_of_files(Problems problems);
/// For `doctor`: that nothing is installed is no news while something keeps it from being installed.
Problems root_causes(Problems problems);
/// For the last words of `install`: what is wrong now, and what only its plan knew.
Problems problems_left(Problems now, const Assessment& before);

/// One problem for each way in which checks went wrong. If none did, a note that says so.
Problems assess_self_test(const observe::SelfTest& test, const observe::Observation& seen,
                          const catalog::Catalog& catalog, std::chrono::seconds limit);
/// The words for `--adapt` that may mend a check, and that would change something with these groups in force.
Strings remedies_for(const observe::TestStep& check, const Strings& groups, const std::string& backend);
/// The user's own choice of groups, which the self-test leaves as it is.
std::string users_adapt_choice(const observe::Observation& seen);
/// The torches of the backend of that name.
const catalog::TorchFacts& torches_of(const std::string& backend, const catalog::Catalog& catalog);

// The variants of a shipped app. `gfx` names the card, in place of the machine's.
/// As the maker has listed them, but for ZLUDA's, of which the one for the card's best SDK comes first.
std::vector<catalog::Variant> variants_in_order(std::vector<catalog::Variant> variants, const observe::Machine& machine,
                                                const std::optional<std::string>& gfx, const catalog::Catalog& catalog);
/// Why that PC cannot run it. `torch` is its torch's version, or empty if that is not known.
std::optional<Error> variant_problem(const catalog::Variant& variant, const std::string& torch,
                                     const observe::Machine& machine, const std::optional<std::string>& gfx,
                                     const catalog::Catalog& catalog);
/// The kinds of PC, such as "gfx803" or "NVIDIA sm_61", that none of them serves. `torches` are by variant.
Strings unserved_cards(const std::vector<catalog::Variant>& variants, const std::map<std::string, std::string>& torches,
                       const catalog::Catalog& catalog);

/// None after a pass.
Problems assess_start_check(const observe::StartCheck& check, const observe::Observation& seen,
                            const catalog::Catalog& catalog);

/// Nothing tells which Python an app is for.
class PythonUnknown : public Error {
 public:
  PythonUnknown(const std::string& app, const Strings& versions);
  std::shared_ptr<const Strings> choices;
};

/// With `--python`, an app that has no Python, or none that a fitting torch exists for, gets a planned venv.
/// Without it, the error for such an app says what to run first.
python::Environment choose_environment(const InstallRequest& request, const observe::AppFolder& folder,
                                       const catalog::Catalog& catalog);

// These are met outside an assessment too.
Problem not_installed(const python::Environment& env);
Problem path_too_long(const observe::LongModule& module);
Fix complete_sdk(const hip::HipSdk& incomplete, const observe::Machine& machine, const Path& environment);
/// Why the DLLs of this torch must not be replaced, if others use them too.
std::optional<Error> sharing_problem(const python::Environment& env, const python::Torch& torch);

}  // namespace zludapack::assess
