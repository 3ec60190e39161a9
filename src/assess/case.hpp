// What the files of this folder share. The choosers fill in the plan, and then each check looks at it.
#pragma once

#include "assess/assessment.hpp"

namespace zludapack::assess {

class Backend;

struct Case {
  const InstallRequest& request;
  const observe::Observation& seen;
  const catalog::Catalog& catalog;
  bool is_asked = true;  ///< false for the app as it is

  const python::Environment& env = seen.env;
  /// As the plan leaves it, with only the SDKs to choose among.
  observe::Machine machine = seen.machine;
  std::optional<hip::HipSdk> given_sdk = seen.given_sdk;
  const Backend* backend = nullptr;
  InstallPlan plan;
  Problems problems;
  bool is_torch_refused = false;  ///< one was asked for, and a problem says why none could be chosen

  const catalog::TorchFacts& torches() const { return *plan.torches; }
  /// The target of the plan's card. Empty if there is none.
  std::string gfx() const { return plan.card ? plan.card->model.value().gfx : ""; }
  /// The install that is there, unless the plan leaves its backend.
  const components::Step* step() const {
    return seen.installed && seen.installed->choices.backend == plan.choices.backend ? &*seen.installed : nullptr;
  }
  /// The same, if its choices stay unless the request overrules them.
  const components::Step* kept_step() const { return request.upgrade ? nullptr : step(); }
  std::optional<python::TorchBuild> present_torch() const {
    return seen.torch ? std::optional(seen.torch->build) : std::nullopt;
  }
  bool has_origin(observe::Origin origin) const { return seen.zluda && seen.zluda->origin == origin; }
  Fix install(InstallRequest changes = {}, std::string text = "") const {
    return to_install(env.root, std::move(changes), std::move(text));
  }
  /// The request with other choices. A venv that is only planned cannot be named.
  Fix again(InstallRequest changed, std::string text) const {
    return to_install(env.is_planned ? env.root.parent() : env.root, std::move(changed), std::move(text));
  }
  Fix repair(bool force = false) const { return to_do({Operation::Repair, env.root, {}, force}); }

  void error(Code code, std::string message, Fix fix) {
    problems.push_back({code, Severity::Error, std::move(message), std::move(fix)});
  }
  void warn(Code code, std::string message, Fix fix = {}) {
    problems.push_back({code, Severity::Warning, std::move(message), std::move(fix)});
  }
  void inform(Code code, std::string message, Fix fix = {}) {
    problems.push_back({code, Severity::Info, std::move(message), std::move(fix)});
  }
  void refuse(const Error& reason) { problems.push_back(Problem::of(reason)); }
};

/// With its card and its backend. Without a request, it is the case of the app as it is.
Case open_case(const InstallRequest* request, const observe::Observation& seen, const catalog::Catalog& catalog);

/// A chooser throws if it cannot choose.
using Chooser = void(Case&);
Chooser choose_torch_swap, choose_sdk, choose_build, choose_launcher, bind_sdk, choose_kernel_pack;
/// Returns whether it went through. One choice that cannot be made does not hide the other problems.
bool attempt(Case& c, Chooser* choose);

/// A new check is one of these, a row in the table of problems, and a place in assessment.cpp's list or in
/// a backend's.
using Checker = void(Case&);
Checker check_options, check_python, check_downloads, check_torch_limits, check_packages;
Checker check_payload_files, check_installed_files, check_kept_copies, check_hook, check_origin, check_loading;
Checker check_variant, check_app, check_requirements, check_start, check_self_test, check_newer_zluda;
Checker check_card, check_driver, check_sdk, check_gpu, check_kernels, check_windows, check_rocblas_runtime;

/// From `--gfx`; else the GPU that was asked for or bound; else the best that Windows lists or an SDK sees.
/// It has a model, with nothing but the target if the catalogue does not know that.
std::optional<hip::Card> card_to_serve(const Case& c);

/// The one choice of torch, for an install and for the advice that leads to it.
torch::TorchChoice torch_for(const Case& c, const std::string& wanted,
                             const std::optional<python::TorchBuild>& installed);
/// Whether the request has uv see to the app's packages.
bool resolves_packages(const Case& c);
/// Puts the app's packages for that torch into the plan, or else asks for them to be resolved. Returns those of
/// torch's three that they need, if that is known.
std::optional<Strings> choose_requirements(Case& c, const catalog::TorchRelease& release);
/// What `--torch auto` would do.
torch::TorchChoice advised_torch(const Case& c);
torch::SwapQuestion swap_question(const Case& c);
/// How to give the app a torch that the backend runs, and that suits the app and the card.
Fix way_to_fitting_torch(const Case& c);
/// How to move it to a later release that suits them. Empty if there is none.
Fix way_to_newer_torch(const Case& c);

/// For a torch that has failed its self-test.
Fix way_to_other_torch(const Case& c);

/// Why an app is better left as it is on this PC.
std::optional<Error> reason_to_keep_off(const Case& c);
/// Why no SDK can be had that serves the card.
std::optional<Error> sdk_problem(const Case& c);
/// The catalogue's best build for the PC's SDKs, if there is one and an install could change to it.
const catalog::Build* other_build(const Case& c);
/// The request, changed so that it takes that build.
Fix way_to_build(const Case& c, const catalog::Build& build);
/// One of the PC's SDKs that the build is known to work with, unless the plan's is one.
std::optional<Path> better_sdk_for(const Case& c, const catalog::Build& build);
Error sdk_mismatch(const Case& c, const catalog::Build& build);
/// For a PC that has no SDK of these versions.
Fix way_to_sdk(const Case& c, const Strings& versions, const Fix& way_round);
Fix get_sdk_for_card(const Case& c);
Fix reinstall_sdk(const Strings& versions);
Fix restore_unpacked_sdk(const Path& environment, const hip::HipSdk& sdk);
Error needs_hook(const Case& c, const std::string& what, const Strings& options_without_it);
Fix leave_torch_alone(const python::Environment& env);
Fix remove_variable(const std::string& name);
Fix way_to_program(const Case& c, const std::string& program);
Fix install_driver();
Fix install_vc_runtime();
Problem no_vc_runtime(Fix fix);
Error no_kernels_for(const Case& c, const hip::Gpu& gpu, const Path& folder);

/// A path from site-packages or the root where it is inside one, to keep messages short.
std::string short_name(const observe::Observation& seen, const Path& path);

}  // namespace zludapack::assess
