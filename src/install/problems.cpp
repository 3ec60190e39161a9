#include "install/problems.hpp"

#include <fmt/format.h>

#include "apps/app.hpp"
#include "sdk/store.hpp"
#include "torch/choice.hpp"

namespace zludapack {
namespace {

constexpr const char* kSdkPage = "https://www.amd.com/en/developer/resources/rocm-hub/hip-sdk.html";

/// The nearest to the installed version, since apps depend on theirs. Null if there is none for this Python.
const TorchRelease* nearest_torch(const TorchFacts& facts, const Environment& env, const std::optional<Torch>& torch) {
  const TorchRelease* nearest = nullptr;
  for (const auto& release : facts.releases) {
    if (!env.python_version.empty() && !release.serves(env.python_version)) continue;
    nearest = &release;
    if (torch && Version(release.version) >= Version(torch->build.version)) break;
  }
  return nearest;
}

Strings requirements_for(const TorchRelease& release, const Environment& env) {
  Strings requirements{fmt::format("torch=={}{}", release.version, kTorchLabel)};
  for (const auto& [name, version] :
       {std::pair("torchvision", release.torchvision), {"torchaudio", release.torchaudio}}) {
    if (dist_info(env.site(), name)) requirements.push_back(fmt::format("{}=={}{}", name, version, kTorchLabel));
  }
  // The older torches do not declare that they cannot use numpy 2.
  const auto numpy = std::ranges::find(release.companions, "numpy", &Companion::name);
  if (numpy != release.companions.end() && !numpy->needs.empty()) requirements.push_back("numpy" + numpy->needs);
  return requirements;
}

/// Empty if `--torch` cannot give this environment a torch.
Remedy way_to_swap(const Environment& env, const std::optional<Torch>& torch, const Catalog& catalog) {
  if (torch && swap_problem(*torch)) return {};
  TorchQuestion question{.python = env.python_version};
  if (const auto cards = find_cards(catalog); !cards.empty() && cards[0].model)
    question.card_newest = cards[0].model->newest_torch;
  // `auto` leaves a ROCm torch alone, so that one is replaced by naming a version.
  const bool is_rocm = torch && torch->build.is_rocm();
  if (torch) question.installed = is_rocm ? TorchBuild{Version(torch->build.version).str()} : torch->build;
  const TorchRelease* release = choose_torch(catalog.torch, question).release;
  if (release == nullptr) return {};
  return own_command(env, "install", {"--torch", is_rocm ? release->version : "auto"},
                     fmt::format("to {} {}{} (a large download; can be undone), run",
                                 torch ? "change it to" : "put in torch", release->version, kTorchLabel));
}

}  // namespace

Remedy download_sdk(const Strings& versions) {
  return to_get("install AMD's HIP SDK " + join(versions, " or "), kSdkPage);
}

Remedy reinstall_sdk(const Strings& versions) {
  return to_get(fmt::format("install AMD's HIP SDK {} again, with its libraries,", join(versions, " or ")), kSdkPage);
}

Remedy mend_unpacked_sdk(const std::string& app, const HipSdk& sdk) {
  return to_run({"zludapack", "install", app, "--sdk", sdk.version.str(), "--accept-amd-terms"},
                "to put the HIP SDK's missing files back, run");
}

Remedy complete_sdk(const HipSdk& incomplete) {
  if (is_unpacked_in(incomplete, user_sdk_folder())) return mend_unpacked_sdk("APP", incomplete);
  return Remedy(fmt::format("put back {}, which is missing", (incomplete.path / "bin/rocblas.dll").display()))
      .or_else(reinstall_sdk({incomplete.version.str()}));
}

Remedy way_to_sdk(const Machine& machine, const Strings& versions, const Remedy& way_round) {
  for (const auto& sdk : machine.incomplete_sdks) {
    const bool is_ours = is_unpacked_in(sdk, user_sdk_folder());
    if (contains(versions, sdk.version.str()) && (way_round.empty() || !is_ours)) return complete_sdk(sdk);
  }
  return way_round.empty() ? download_sdk(versions) : way_round;
}

Remedy get_sdk_for_card(const Environment& env) {
  return own_command(env, "install", {"--sdk", "auto", "--rocblas", "auto"}, "to get the one for your card, run");
}

Remedy install_driver() {
  return to_get("install AMD's current Adrenalin driver", "https://www.amd.com/en/support/download/drivers.html");
}

Remedy install_vc_runtime() { return to_get("install it", "https://aka.ms/vs/17/release/vc_redist.x64.exe"); }

Finding no_sdk_for(const Environment& env, const Build& build, const Machine& machine) {
  const bool knows_card = !machine.cards.empty() && machine.cards[0].model;
  // Elsewhere, the environment is being prepared for another PC.
  return {"hip-sdk-missing", machine.is_windows ? Severity::Error : Severity::Warning,
          fmt::format("{} needs HIP SDK {}, and this PC has none", build.name(), join(build.wanted_sdks(), " or ")),
          way_to_sdk(machine, build.wanted_sdks(), knows_card ? get_sdk_for_card(env) : Remedy())};
}

std::optional<Finding> driver_problem(const Environment& env, const Build& build, const Machine& machine,
                                      const Catalog& catalog) {
  for (const auto& driver : machine.drivers) {
    if (build.works_with_driver(driver)) continue;
    const Build* newer = catalog.default_for(build.rocm);
    return Finding{
        "driver-too-new", Severity::Error,
        fmt::format("{} does not work with AMD's display driver {}", build.name(), driver),
        own_command(env, "install", newer != nullptr ? Strings{"--release", newer->release} : Strings{"--upgrade"})};
  }
  return std::nullopt;
}

Finding sdk_sees_no_gpu(const Environment& env, const HipSdk& sdk, const Machine& machine) {
  const bool another_does =
      std::ranges::any_of(machine.sdks, [](const SdkView& view) { return !view.seen.gpus.empty(); });
  return {"gpu-missing", Severity::Error, fmt::format("HIP SDK {} sees no AMD GPU", sdk.version.str()),
          another_does ? own_command(env, "install", {"--upgrade"})
                       : install_driver().or_else("if the card is an older one, try an older HIP SDK")};
}

Finding no_kernels_for(const Environment& env, const Gpu& gpu, const HipSdk& sdk, const Path& folder,
                       const Catalog& catalog) {
  const Remedy by_hand =
      Remedy(fmt::format("get a community rocBLAS pack for {} and HIP SDK {}", gpu.gfx, sdk.version.str()))
          .then(own_command(env, "install", {"--rocblas", "PACK"}));
  const bool is_listed = find_kernels(catalog.kernels, gpu.gfx, sdk.version) != nullptr;
  return {"rocblas-kernels-missing", Severity::Error,
          fmt::format("rocBLAS has no kernels for {} in {}", gpu.label(), folder.display()),
          is_listed ? own_command(env, "install", {"--rocblas", "auto"}).or_else(by_hand) : by_hand};
}

Finding no_amd_driver(const Card& card) {
  return {"driver-missing", Severity::Error, fmt::format("the {} does not have AMD's display driver", card.label()),
          install_driver()};
}

std::optional<Finding> native_torch_for(const std::string& gfx, const Environment& env, const Catalog& catalog,
                                        const std::optional<App>& app) {
  const GpuFacts& facts = catalog.gpus;
  // An app that was made for one of ZLUDA's torches may not run on a far newer one.
  if (!matches_any(facts.native_torch, gfx) || env.python_version < facts.native_python ||
      (app && !app->profile.torch.empty()))
    return std::nullopt;
  Strings command{env.is_planned ? "python" : env.python.display(), "-s", "-m", "pip", "install"};
  for (const auto& argument : facts.native_arguments) command.push_back(replace_all(argument, "GFX", gfx));
  return Finding{"native-rocm-available", Severity::Info,
                 "AMD's own PyTorch also runs on your card, and with that most apps need no ZLUDA",
                 to_run(command, "to use it instead, leave ZLUDA out or undo it, and run")};
}

Finding no_vc_runtime() {
  return {"vc-runtime-missing", Severity::Error, "Microsoft's Visual C++ Redistributable is not installed",
          install_vc_runtime()};
}

Finding not_installed(const Environment& env) {
  return {"not-installed", Severity::Error, "zludapack has not installed ZLUDA in " + env.root.display(),
          own_command(env, "install")};
}

std::optional<Finding> find_own_zluda(const Environment& env, const Catalog& catalog) {
  const auto app = recognise_app(catalog.profiles, env);
  const auto problem = app ? own_zluda_problem(*app) : std::nullopt;
  if (!problem) return std::nullopt;
  return Finding{problem->code(), Severity::Warning,
                 fmt::format("{}, so it does not need zludapack's", problem->what()), problem->remedy()};
}

Remedy way_to_fitting_torch(const Environment& env, const std::optional<Torch>& torch, const Catalog& catalog,
                            const Remedy& after_pip) {
  const TorchFacts& facts = catalog.torch;
  const std::string cuda(kTorchCuda);
  if (env.for_linux) {
    return to_run(
        {"python", "-m", "pip", "install", fmt::format("torch=={}{}", facts.releases.back().version, kTorchLabel),
         "--index-url", torch_index(cuda)},
        "on Windows, make a venv and run");
  }
  if (Remedy swap = way_to_swap(env, torch, catalog); !swap.empty()) return swap;
  if (const TorchRelease* release = nearest_torch(facts, env, torch))
    return replace_torch(env, torch, requirements_for(*release, env), cuda).then(after_pip);
  return fmt::format("make the environment again with Python 3.12, as {} has no torch for CUDA {}",
                     env.python_version.first(2).str(), cuda);
}

std::optional<Error> swap_problem(const Torch& torch) {
  if (torch.from_conda())
    return Error(Fault::Unsuitable, "torch-conda", "torch is conda's own, and conda would not know of a change", {});
  if (torch.place == TorchPlace::Own) return std::nullopt;
  return Error(Fault::Unsuitable, "torch-shared",
               fmt::format("torch is in {}, where other apps may use it too", torch.real_folder.display()),
               torch.place == TorchPlace::Linked ? "replace the link with a copy of what it points to" : Remedy());
}

Remedy newer_torch(const Environment& env, const Torch& torch, const Catalog& catalog) {
  for (const auto& release : catalog.torch.releases) {
    if (Version(release.version) > Version(torch.build.version) &&
        (env.python_version.empty() || release.serves(env.python_version)))
      return replace_torch(env, torch, requirements_for(release, env), std::string(kTorchCuda));
  }
  return {};
}

Remedy leave_torch_alone(const Environment& env) {
  return own_command(env, "install", {"--mode", "preload"}, "leave torch's files alone with");
}

std::optional<Error> sharing_problem(const Environment& env, const Torch& torch) {
  const auto shared = [&](std::string_view how, std::string_view others) {
    return Error(
        Fault::Unsuitable, "torch-shared",
        fmt::format("torch {} {}, so patching it would also change {}", how, torch.real_folder.display(), others),
        leave_torch_alone(env));
  };
  switch (torch.place) {
    case TorchPlace::Linked:
      return shared("is linked to", "every app that shares that folder");
    case TorchPlace::BasePython:
      return shared("belongs to the base Python, in", "that Python and every venv that uses its packages");
    case TorchPlace::UserSite:
      return shared("is in your user site,", "every Python of this version that you run");
    case TorchPlace::Own:
      break;
  }
  return std::nullopt;
}

}  // namespace zludapack
