// What is wrong with the card, its driver and Windows.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

void refuse_gpu_number(Case& c, const std::string& reason) {
  c.refuse({Fault::Unsuitable, "gpu-missing", fmt::format("there is no GPU {}: {}", c.request.gpu.value(), reason),
            to_run({"zludapack", "detect"}, "to list the GPUs and their numbers")});
}

void report_no_gpu(Case& c, const hip::HipSdk& sdk) {
  const bool another_sees_one =
      std::ranges::any_of(c.machine.sdks, [](const observe::SdkView& view) { return !view.seen.gpus.empty(); });
  c.error("gpu-missing", fmt::format("HIP SDK {} sees no AMD GPU", sdk.version.str()),
          another_sees_one ? c.install({.upgrade = true})
                           : install_driver().or_else("if the card is an older one, try an older HIP SDK"));
  if (sdk.found_by != "zludapack" || !c.plan.torch_swap || c.request.gfx || c.request.ignore_compatibility) return;
  c.problems.back().message += ", so torch was not downloaded: the display driver is missing, too old or too new";
  c.problems.back().refusal = Fault::Unsuitable;
}

/// The one that torch will use, unless a problem says why there is none.
std::optional<hip::Gpu> gpu_in_use(Case& c, const std::vector<hip::Gpu>& gpus) {
  const auto name = observe::gpu_variable(c.machine, c.plan.choices);
  const auto& bound = c.plan.choices.gpu;
  std::optional<hip::Gpu> gpu = gpus.at(0);
  if (c.seen.inspection && c.seen.inspection->visible_gpus) {
    const hip::GpuList& visible = *c.seen.inspection->visible_gpus;
    if (visible.gpus.empty() && !visible.unknown_because)
      c.error("gpu-missing", fmt::format("{}={} hides every GPU", name.value(), c.machine.variable(*name).value()),
              remove_variable(*name));
    if (visible.gpus.empty()) return std::nullopt;
    gpu = visible.gpus[0];
  } else if (bound) {
    // Whoever asked for an integrated one with --gpu meant it.
    const auto same = std::ranges::find_if(gpus, [&](const hip::Gpu& each) { return each.label() == bound->label(); });
    if (same != gpus.end()) return *same;
    c.error("gpu-missing", fmt::format("the {} that this environment was set up for is gone", bound->label()),
            c.install());
    return std::nullopt;
  }
  const auto discrete = std::ranges::find(gpus, false, &hip::Gpu::integrated);
  if (!gpu->integrated || discrete == gpus.end()) return gpu;
  c.error("igpu-selected",
          fmt::format("torch would use the integrated {}, and not the {}", gpu->label(), discrete->label()),
          name ? remove_variable(*name)
          : c.has_origin(observe::Origin::Wheel)
              ? Fix(fmt::format("set HIP_VISIBLE_DEVICES={} before you start your app", discrete->index))
              : c.install({.gpu = discrete->index}));
  return std::nullopt;
}

}  // namespace

void check_card(Case& c) {
  const auto& cards = c.machine.cards;
  const std::string& old = c.seen.note.card;
  // A new driver can spell the name in another way, and a card with the same target needs nothing else.
  if (c.kept_step() == nullptr || old.empty() || cards.empty() || !cards[0].model || has_text(old, cards[0].model->gfx))
    return;
  const auto obstacle = advised_torch(c).problem;
  c.warn(
      "card-changed",
      fmt::format("your card has changed: this was set up for the {}, and the PC now has the {}", old,
                  cards[0].label()),
      obstacle ? obstacle->fix() : c.install({.upgrade = true, .is_auto = true}, "to set it up for the new one, run"));
}

void check_driver(Case& c) {
  if (hip::lacks_amd_driver(c.machine.cards))
    c.error("driver-missing", fmt::format("the {} does not have AMD's display driver", c.machine.cards[0].label()),
            install_driver());
}

void check_gpu(Case& c) {
  const auto& sdk = c.plan.sdk;
  if (c.seen.zluda && !c.machine.is_windows) {
    return c.inform("not-checked",
                    fmt::format("this is not Windows, so Windows' own DLLs, the driver{} were not checked",
                                sdk ? " and the GPU" : ", the HIP SDK and the GPU"),
                    "run zludapack doctor on the PC itself");
  }
  if (c.request.gpu && c.plan.build && !c.plan.gpu) {
    return refuse_gpu_number(
        c, sdk ? sdk->seen.unknown_because.value_or("the SDK sees " + count_of(sdk->seen.gpus.size(), "GPU"))
               : "no HIP SDK was found to list them");
  }
  // Without the driver's runtime, hipInfo has nothing to say that is not an effect of that.
  if (!sdk || !sdk->driver_lacks.empty() || has_code(c.problems, "hip-runtime-missing") ||
      (c.seen.zluda && has_code(c.problems, "hip-sdk-mismatch")))
    return;
  if (c.seen.inspection && !c.seen.inspection->has_compiler) {
    c.warn("comgr-missing",
           "neither the display driver nor the HIP SDK has amd_comgr, with which ZLUDA compiles its GPU kernels",
           install_driver());
  }
  if (sdk->seen.unknown_because) {
    if (c.seen.zluda) c.inform("not-checked", "the GPU was not checked: " + *sdk->seen.unknown_because);
  } else if (sdk->seen.gpus.empty()) {
    report_no_gpu(c, sdk->sdk);
  } else if (c.seen.zluda) {
    c.plan.gpu = gpu_in_use(c, sdk->seen.gpus);
  }
}

void check_windows(Case& c) {
  if (c.machine.has_smart_app_control) {
    c.error("smart-app-control",
            "Windows' Smart App Control is on, and blocks the DLLs of ZLUDA, AMD and torch, which are not signed",
            turn_off_smart_app_control());
  }
  if (c.seen.lacks_vc_runtime && !has_code(c.problems, "vc-runtime-missing"))
    c.problems.push_back(no_vc_runtime(install_vc_runtime()));
}

void check_rocblas_runtime(Case& c) {
  // One report has such a library crash the rocBLAS of SDK 6.2. The SDKs before that were built with an older one.
  if (!c.plan.sdk || c.plan.sdk->sdk.version < Version("6.2")) return;
  for (const auto& [file, version] : c.seen.vc_libraries) {
    if (version[0] != 14 || version >= Version("14.40")) continue;
    c.warn("vc-runtime-old",
           fmt::format("{} has version {}, and one before 14.40 can crash AMD's rocBLAS", short_name(c.seen, file),
                       version.first(2).str()),
           file.below(c.machine.system_folder)
               ? to_get("install the current Visual C++ Redistributable", install_vc_runtime().steps[0].link)
               : Fix("if the app crashes, give that file another name, so that Windows' own is used"));
  }
}

Fix install_driver() {
  return to_get("install AMD's current Adrenalin driver", "https://www.amd.com/en/support/download/drivers.html");
}

Fix install_vc_runtime() { return to_get("install it", "https://aka.ms/vs/17/release/vc_redist.x64.exe"); }

Problem no_vc_runtime(Fix fix) {
  return {"vc-runtime-missing", Severity::Error, "Microsoft's Visual C++ Redistributable is not installed",
          std::move(fix)};
}

Fix remove_variable(const std::string& name) {
  return fmt::format("remove {} from your environment variables and from your app's .bat file", name);
}

}  // namespace zludapack::assess
