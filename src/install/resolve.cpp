#include "install/resolve.hpp"

#include <fmt/format.h>

#include "catalog/adapt.hpp"
#include "install/app_choice.hpp"
#include "install/binding.hpp"
#include "install/build_choice.hpp"
#include "install/card.hpp"
#include "install/problems.hpp"

namespace zludapack {
namespace {

Choices settle_choices(const InstallRequest& request, const Observation& seen) {
  Choices choices = seen.installed ? seen.installed->choices : Choices();
  choices.mode = request.mode.value_or(choices.mode);
  choices.hook = request.hook.value_or(choices.hook);
  if (request.adapt) choices.adapt = change_adapt_choice(choices.adapt, *request.adapt);
  choices.rocblas = seen.pack && !request.no_rocblas ? seen.pack->name : "";
  if (request.upgrade) {
    choices.hip_path.clear();
    choices.gpu.reset();
  }
  return choices;
}

Finding needs_hook(const std::string& what, const Strings& flags_without_it) {
  return Finding::of(usage_error(what + " works only through the hook",
                                 to_pass("pass", {"--hook"}).or_else(to_pass("else", flags_without_it))));
}

Findings check_request(const InstallRequest& request, const Observation& seen, const Choices& choices) {
  Findings problems;
  if (!choices.hook && (request.rocblas || !choices.rocblas.empty())) {
    problems.push_back(needs_hook("a kernel pack", {"--no-rocblas"}));
  } else if (!choices.hook && choices.mode == Mode::Preload) {
    problems.push_back(needs_hook("preload mode", {"--mode", "replace"}));
  }
  if (!choices.hook && request.adapt)
    problems.push_back(Finding::of(usage_error("--adapt works only through the hook", to_pass("pass", {"--hook"}))));
  if (seen.own_zluda && !request.finishes()) problems.push_back(*seen.own_zluda);
  if (seen.way_to_remove_wheel) {
    problems.push_back(
        Finding::of({Fault::Unsuitable, "wheel-installed",
                     "this environment already gets ZLUDA from the package zluda-runtime", *seen.way_to_remove_wheel}));
  }
  if (choices.mode == Mode::Preload && seen.lack_of_nvidia_dlls)
    problems.push_back(Finding::of(*seen.lack_of_nvidia_dlls));
  for (const auto& error : seen.bad_inputs) problems.push_back(Finding::of(error));
  return problems;
}

std::optional<Error> check_torch(const Observation& seen, const Resolution& resolution, const Catalog& catalog) {
  const auto& build = resolution.build;
  const Strings cuda_versions = build ? build->torch_cuda : catalog.torch_cuda();
  // Before an install, `doctor` has no release to name, and the two use the same words.
  const std::string zluda = build && seen.installed ? build->name() : "ZLUDA";
  if (const auto& swap = resolution.torch_swap; swap && swap->brings_torch()) {
    const auto problem = build_problem({swap->wheels[0].version, std::string(kTorchCuda)}, cuda_versions, zluda);
    return problem ? std::optional(problem->with_remedy("leave out --torch, or choose another ZLUDA")) : std::nullopt;
  }
  if (const auto problem = torch_problem(seen.env, seen.torch, cuda_versions, zluda))
    return problem->with_remedy(seen.way_to_fitting_torch);
  if (resolution.choices.mode != Mode::Replace) return std::nullopt;
  if (auto problem = sharing_problem(seen.env, *seen.torch)) return problem;
  // A runtime may be packed without RECORD, and has no NVIDIA DLLs to tell from others.
  if (seen.torch->record || seen.is_shipped) return std::nullopt;
  return Error(Fault::Unsuitable, "torch-unrecorded",
               "torch has no RECORD file, so its own DLLs cannot be told from others",
               seen.way_to_reinstall_torch.or_else(leave_torch_alone(seen.env)));
}

/// Returns whether it went through. One choice that cannot be made does not hide the other problems.
bool attempt(Findings& problems, const std::function<void()>& choose) {
  try {
    choose();
    return true;
  } catch (const Error& error) {
    problems.push_back(Finding::of(error));
    return false;
  }
}

/// What makes every further choice pointless.
std::optional<Error> reason_to_keep_off(const InstallRequest& request, const Observation& seen) {
  if (auto problem = seen.app && request.finishes() ? own_zluda_problem(*seen.app) : std::nullopt) return problem;
  if (request.torch != kAuto && request.sdk != kAuto) return std::nullopt;
  return other_makers_card(request, seen.machine);
}

}  // namespace

Findings Resolution::problems() const {
  Findings all = tree_problems;
  all.insert(all.end(), machine_problems.begin(), machine_problems.end());
  return all;
}

std::optional<Error> Resolution::refusal() const {
  for (const auto& problem : problems()) {
    if (problem.refusal) return problem.as_error();
  }
  return std::nullopt;
}

Resolution resolve(const InstallRequest& request, const Observation& seen, const Catalog& catalog) {
  Resolution resolution{.choices = settle_choices(request, seen), .card = card_to_serve(request, seen, catalog)};
  Findings& of_tree = resolution.tree_problems = check_request(request, seen, resolution.choices);
  Findings& of_machine = resolution.machine_problems;
  if (const auto reason = reason_to_keep_off(request, seen)) {
    of_tree.push_back(Finding::of(*reason));
    return resolution;
  }
  if (seen.bad_pack) of_machine.push_back(Finding::of(*seen.bad_pack));

  // The build is chosen for the torch and the SDK that there will be.
  Observation expected = seen;
  const bool has_torch =
      !request.torch || attempt(of_tree, [&] { choose_app_torch(request, seen, catalog, resolution); });
  if (resolution.torch_swap) expected.torch_cuda = kTorchCuda;
  const bool has_sdk = (!request.sdk && !request.sdk_file) || seen.has_unpacked_sdk ||
                       attempt(of_machine, [&] { choose_sdk(request, catalog, expected, resolution); });
  if (seen.bad_inputs.empty() && has_sdk && !resolution.awaits_sdk_file())
    attempt(of_machine, [&] { choose_build(request, expected, catalog, resolution); });
  if (const auto problem = has_torch ? check_torch(seen, resolution, catalog) : std::nullopt)
    of_tree.push_back(Finding::of(*problem));
  choose_launcher(request, seen, resolution);
  if (request.python) resolution.python_to_unpack = seen.lacking_python;
  if (request.python && seen.missing_git) of_tree.push_back(*seen.missing_git);
  if (seen.app && request.finishes())
    add_unseen(of_tree, warnings_about(*seen.app, resolution.launcher || seen.has_launcher));
  if (seen.env.layout == Layout::Embedded && seen.user_site_torch) {
    of_tree.push_back({"user-site-torch", Severity::Warning,
                       "without -s, this Python imports the torch in " + seen.user_site_torch->display(),
                       "start this Python with -s"});
  }
  if (resolution.build) bind_to_machine(request, expected, catalog, resolution);
  if (resolution.pack_to_fetch != nullptr && !resolution.choices.hook)
    of_tree.push_back(needs_hook("the kernel pack that this card needs", {"--no-rocblas"}));
  if (lacks_amd_driver(seen.machine.cards)) of_machine.push_back(no_amd_driver(seen.machine.cards[0]));
  if (request.finishes() && resolution.card) {
    if (const auto native = native_torch_for(resolution.card->model.value().gfx, seen.env, catalog, seen.app))
      of_machine.push_back(*native);
  }
  if (seen.lacks_vc_runtime) of_machine.push_back(no_vc_runtime());
  return resolution;
}

}  // namespace zludapack
