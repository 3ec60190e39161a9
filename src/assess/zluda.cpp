// The backend `zluda`: a torch for CUDA 11.8, ZLUDA in place of NVIDIA's libraries, and AMD's HIP SDK beneath it.
// build.cpp, sdk.cpp, kernels.cpp and loading.cpp hold its larger choices and checks.

#include <fmt/format.h>

#include <ranges>

#include "assess/backend.hpp"

namespace zludapack::assess {
namespace {

void refuse_bad_request(Case& c) {
  const components::Choices& choices = c.plan.choices;
  if (!choices.hook && (c.request.rocblas || !choices.rocblas.empty())) {
    c.refuse(needs_hook(c, "a kernel pack", {"--no-rocblas"}));
  } else if (!choices.hook && choices.mode == Mode::Preload) {
    c.refuse(needs_hook(c, "preload mode", {"--mode", "replace"}));
  }
  if (choices.mode == Mode::Preload && c.seen.lack_of_nvidia_dlls) c.refuse(*c.seen.lack_of_nvidia_dlls);
}

void check_build_against_driver(Case& c) {
  if (!c.plan.build) return;
  const catalog::Build& build = *c.plan.build;
  const auto& drivers = c.machine.drivers;
  if (const auto driver =
          std::ranges::find_if(drivers, [&](const auto& each) { return !build.works_with_driver(each); });
      driver != drivers.end()) {
    const catalog::Build* newer = c.catalog.default_for(build.rocm);
    c.error("driver-too-new", fmt::format("{} does not work with AMD's display driver {}", build.name(), *driver),
            newer != nullptr ? c.install({.build = {newer->release}, .hip_path = better_sdk_for(c, *newer)})
                             : c.install({.upgrade = true}));
  }
  if (c.plan.sdk && !c.plan.sdk->driver_lacks.empty()) {
    c.error("driver-incomplete",
            fmt::format("AMD's display driver lacks {}, which its own {} needs", join_some(c.plan.sdk->driver_lacks),
                        hip::runtime_name(c.plan.sdk->sdk.major())),
            to_get("install another version of AMD's Adrenalin driver", install_driver().steps[0].link));
  }
}

class ZludaBackend final : public Backend {
 public:
  std::string name() const override { return "zluda"; }
  const catalog::TorchFacts& torches(const catalog::Catalog& catalog) const override { return catalog.torch; }
  std::optional<Error> objection(const Case& c) const override { return sdk_problem(c); }

  InstallRequest without_own_options(InstallRequest request) const override {
    request.build = {};
    request.hip_path = request.sdk_file = request.rocblas = std::nullopt;
    request.mode.reset();
    request.no_rocblas = request.ignore_compatibility = false;
    // `--auto` stands for these only where they apply.
    if (!request.is_auto || request.sdk != kAuto) request.sdk.reset();
    request.rocblas_auto = request.rocblas_auto && request.is_auto;
    return request;
  }

  void plan(Case& c) const override {
    components::Choices& choices = c.plan.choices;
    choices.mode = c.request.mode.value_or(choices.mode);
    choices.rocblas = c.seen.pack && !c.request.no_rocblas ? c.seen.pack->name : "";
    refuse_bad_request(c);
    c.plan.needs_build = true;
    // The build is chosen for the torch and the SDK that there will be.
    if (attempt(c, choose_sdk) && c.seen.bad_inputs.empty() && !c.plan.awaits_sdk_file()) attempt(c, choose_build);
    if (c.plan.build) {
      bind_sdk(c);
      attempt(c, choose_kernel_pack);
    }
    if (c.plan.pack_to_fetch != nullptr && !choices.hook)
      c.refuse(needs_hook(c, "the kernel pack that this card needs", {"--no-rocblas"}));
  }

  bool describe_install(Case& c) const override {
    const auto& zluda = c.seen.zluda;
    if (zluda)
      std::tie(c.plan.choices, c.plan.build, c.plan.sdk) = std::tuple(zluda->choices, zluda->build, zluda->sdk);
    return zluda.has_value();
  }

  void check_torch(Case& c) const override {
    const observe::Observation& seen = c.seen;
    const auto& build = c.plan.build;
    const Strings cuda_versions = build ? build->torch_cuda : c.catalog.torch_cuda();
    // Before an install, the release may still change with the torch.
    const std::string zluda = build && seen.installed ? build->name() : "ZLUDA";
    if (const auto& swap = c.plan.torch_swap; swap && swap->brings_torch()) {
      if (const auto problem =
              python::build_problem({swap->wheels[0].version, std::string(catalog::kTorchCuda)}, cuda_versions, zluda))
        c.refuse(problem->with_fix("keep the torch that you have, or choose another ZLUDA"));
      return;
    }
    if (const auto problem = python::torch_problem(c.env, seen.torch, cuda_versions, zluda))
      return c.refuse(problem->with_fix(way_to_fitting_torch(c)));
    if (seen.zluda || c.plan.choices.mode != Mode::Replace) return;
    if (const auto problem = sharing_problem(c.env, seen.torch.value())) return c.refuse(*problem);
    // A runtime may be packed without RECORD, and has no NVIDIA DLLs to tell from others.
    if (seen.torch->record || seen.is_shipped) return;
    c.refuse({Fault::Unsuitable, "torch-unrecorded",
              "torch has no RECORD file, so its own DLLs cannot be told from others",
              seen.torch_tool.reinstall_torch(seen.torch->build).or_else(leave_torch_alone(c.env))});
  }

  void check_runtime(Case& c) const override {
    for (Checker* check : {check_build_against_driver, check_sdk, check_loading, check_gpu, check_kernels,
                           check_rocblas_runtime, check_origin})
      check(c);
  }

  void give_tips(Case& c) const override {
    if (c.seen.inspection && c.plan.gpu && c.machine.lacks_compiled_kernels) {
      c.inform("cold-kernel-cache", "ZLUDA has compiled no kernels yet, so the first run can take 30 minutes",
               to_do({Operation::Warm, c.env.root}, "to do that now, on all cores, run"));
    }
    check_newer_zluda(c);
  }

  Fix way_round_failure(const Case& c) const override {
    if (c.step() == nullptr) return {};
    const catalog::Build& present = c.step()->build.value();
    for (const auto& build : std::views::reverse(c.catalog.builds)) {
      if (build.rocm == present.rocm && build.release != present.release && build.hip == present.hip && build.sha256)
        return c.install({.build = {build.release}}, "to try another ZLUDA, run");
    }
    return {};
  }
};

}  // namespace

const Backend& zluda_backend() {
  static const ZludaBackend backend;
  return backend;
}

}  // namespace zludapack::assess
