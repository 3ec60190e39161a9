// Which build of ZLUDA an app gets, and the SDK and the GPU that it is bound to.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

/// What narrows the choice.
struct Preferences {
  std::optional<int> gpu_index;
  std::optional<hip::Gpu> bound_gpu;
  Path bound_sdk;
  Strings pack_kernels;  ///< the names in a kernel pack's library, which take the place of the SDK's
};

/// A build, an SDK and a GPU that go together.
struct Fit {
  const catalog::Build* build = nullptr;
  const observe::SdkView* view = nullptr;
  std::optional<hip::Gpu> gpu;
  bool has_kernels = false;
};

/// Reasons to prefer a fit, weightiest first.
auto evidence(const Fit& fit, const Preferences& preferences) {
  const hip::HipSdk& sdk = fit.view->sdk;
  const bool may_have_gpu = fit.gpu || fit.view->seen.unknown_because;
  return std::tuple(sdk.path == preferences.bound_sdk && may_have_gpu, fit.gpu.has_value(), may_have_gpu,
                    fit.gpu && !fit.gpu->integrated, fit.view->has_runtime, fit.has_kernels);
}

/// The GPU to use among those that an SDK sees: the one asked for, else a discrete one, else one with kernels.
Fit fit_of(const catalog::Build& build, const observe::SdkView& view, const Preferences& preferences) {
  const Strings& kernels = preferences.pack_kernels.empty() ? view.kernels : preferences.pack_kernels;
  const auto merit = [&](const hip::Gpu& gpu) {
    return std::tuple(preferences.bound_gpu && preferences.bound_gpu->is(gpu), !gpu.integrated,
                      hip::has_kernels(kernels, gpu.gfx));
  };
  Fit fit{&build, &view};
  for (const auto& gpu : view.seen.gpus) {
    if (preferences.gpu_index.value_or(gpu.index) == gpu.index && (!fit.gpu || merit(gpu) > merit(*fit.gpu)))
      fit.gpu = gpu;
  }
  fit.has_kernels = fit.gpu && hip::has_kernels(kernels, fit.gpu->gfx);
  return fit;
}

/// Every pair of a build and an SDK that it can load with, best first.
std::vector<Fit> rank_fits(const std::vector<const catalog::Build*>& builds, const std::vector<observe::SdkView>& views,
                           const Preferences& preferences) {
  std::vector<Fit> fits;
  for (const catalog::Build* build : builds) {
    for (const auto& view : views) {
      if (build->loads_with(view.sdk.version)) fits.push_back(fit_of(*build, view, preferences));
    }
  }
  std::ranges::stable_sort(fits, std::greater{}, [&](const Fit& fit) {
    return std::pair(evidence(fit, preferences), observe::suitability(*fit.build, fit.view->sdk));
  });
  return fits;
}

Preferences preferences_of(const Case& c) {
  Preferences preferences{.gpu_index = c.request.gpu};
  if (c.seen.pack && !c.request.no_rocblas) preferences.pack_kernels = c.seen.pack->kernels;
  if (const components::Step* kept = c.kept_step()) {
    preferences.bound_gpu = kept->choices.gpu;
    if (!c.given_sdk) preferences.bound_sdk = c.seen.bound_sdk;
  }
  return preferences;
}

/// The ROCm major that the request or the earlier install settle.
std::optional<int> settled_rocm(const Case& c) {
  if (c.request.build.rocm) return c.request.build.rocm;
  if (c.given_sdk) return c.given_sdk->major();
  const auto& release = c.request.build.release;
  const components::Step* kept = c.kept_step();
  if (kept != nullptr && (!release || c.catalog.find(*release, kept->build.value().rocm) != nullptr))
    return kept->build.value().rocm;
  return std::nullopt;
}

bool keeps_installed_build(const Case& c) {
  if (c.kept_step() == nullptr || c.request.build.release || c.request.build.sha256) return false;
  const catalog::Build& kept = c.kept_step()->build.value();
  if (settled_rocm(c) != kept.rocm) return false;
  // A manifest may give the same zip other aliases or settings.
  const catalog::Build* listed = c.catalog.find(kept.release, kept.rocm);
  if (!c.catalog.has_user_manifest || listed == nullptr || listed->sha256 != kept.sha256) return true;
  catalog::Build recipe = *listed;
  recipe.only_hip = kept.only_hip;
  recipe.url = kept.url;
  return components::is_same_step({recipe}, {kept});
}

bool serves_torch(const Case& c, const catalog::Build& build) {
  if (c.plan.torch_swap) return contains(build.torch_cuda, catalog::kTorchCuda);
  return c.seen.torch && contains(build.torch_cuda, c.seen.torch->build.cuda);
}

/// The usual build, or if that is for another CUDA than torch's, the newest for the same ROCm that is not.
const catalog::Build* fitting_torch(const Case& c, const catalog::Build& usual) {
  const catalog::Build* fitting = &usual;
  for (const auto& build : c.catalog.builds) {
    if (!serves_torch(c, usual) && build.rocm == usual.rocm && serves_torch(c, build)) fitting = &build;
  }
  return fitting;
}

std::vector<const catalog::Build*> candidates_for(const Case& c, const std::optional<std::string>& release) {
  std::vector<const catalog::Build*> builds = c.catalog.candidates(release);
  for (const catalog::Build*& build : builds) build = release ? build : fitting_torch(c, *build);
  const auto serves = [&](const catalog::Build* build) { return serves_torch(c, *build); };
  if (std::ranges::any_of(builds, serves)) std::erase_if(builds, std::not_fn(serves));
  return builds;
}

const catalog::Build& best_for_machine(const Case& c, const std::vector<const catalog::Build*>& builds) {
  const observe::Machine& machine = c.machine;
  if (machine.sdks.empty()) {
    const Fix way = machine.incomplete_sdks.empty()
                        ? way_to_sdk(c, c.catalog.select(std::nullopt, 6).hip, get_sdk_for_card(c))
                        : complete_sdk(machine.incomplete_sdks[0], machine, c.env.root);
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                "no HIP SDK was found, so there is no telling which ZLUDA to install",
                way.or_else(to_pass("say which ROCm it is for, 5, 6 or 7, as in", {"--rocm", "6"})));
  }
  const Preferences preferences = preferences_of(c);
  const auto fits = rank_fits(builds, machine.sdks, preferences);
  if (fits.empty() && c.request.ignore_compatibility) return *builds.back();
  if (fits.empty()) throw sdk_mismatch(c, *builds.back());
  for (const auto& other : fits) {
    if (fits[0].gpu || other.build->rocm == fits[0].build->rocm ||
        evidence(fits[0], preferences) > evidence(other, preferences))
      continue;
    throw Error(Fault::Usage, "several-sdks",
                fmt::format("this PC has HIP SDK {}, and none shows a GPU to choose by", machine.sdk_versions()),
                to_pass("say which to use, with", {"--rocm", std::to_string(other.build->rocm)})
                    .or_else(to_pass("", {"--rocm", std::to_string(fits[0].build->rocm)})));
  }
  return *fits[0].build;
}

const catalog::Build& listed_build(const Case& c) {
  auto release = c.request.build.release;
  if (const auto rocm = settled_rocm(c)) {
    const components::Step* kept = c.kept_step();
    if (!release && kept != nullptr && c.catalog.find(kept->build.value().release, *rocm) != nullptr)
      release = kept->build.value().release;
    const bool is_sdks_doing =
        !c.request.build.rocm && c.given_sdk && release && c.catalog.find(*release, *rocm) == nullptr;
    if (!release) return *fitting_torch(c, c.catalog.select(release, *rocm));
    if (!is_sdks_doing) return c.catalog.select(release, *rocm);
  }
  return best_for_machine(c, candidates_for(c, release));
}

Strings explain(const Case& c, const Fit& fit) {
  const hip::GpuList& gpus = fit.view->seen;
  const std::string version = fit.view->sdk.version.str();
  Strings notes{fmt::format("Found {}HIP SDK {}{}", c.seen.torch ? "torch " + c.seen.torch->build.version + ", " : "",
                            version, fit.gpu ? ", " + fit.gpu->label() : "")};
  if (c.kept_step() == nullptr && !c.request.build.rocm && !c.request.build.from) {
    notes.push_back(
        fmt::format("Chose {}, because {}", fit.build->label(),
                    c.machine.sdks.size() == 1
                        ? fmt::format("it fits HIP SDK {}", version)
                        : fmt::format("among HIP SDK {}, {} suits this PC best{}", c.machine.sdk_versions(), version,
                                      fit.has_kernels ? ": it sees the GPU and has kernels for it" : "")));
  }
  if (gpus.gpus.size() > 1 && fit.gpu && !c.request.gpu) {
    notes.push_back(fmt::format("Chose the {} {} among {}; --gpu picks another",
                                fit.gpu->integrated ? "integrated" : "discrete", fit.gpu->name,
                                count_of(gpus.gpus.size(), "GPU")));
  }
  if (gpus.unknown_because && c.machine.is_windows)
    notes.push_back("No GPU was chosen or checked, because " + *gpus.unknown_because);
  return notes;
}

}  // namespace

void choose_build(Case& c) {
  const BuildRequest& request = c.request.build;
  if (c.seen.build_at_hand) {
    c.plan.build = c.seen.build_at_hand;
  } else if (request.from) {
    if (const catalog::Build* listed = c.catalog.find_url(*request.from); listed != nullptr && !request.sha256)
      c.plan.build = *listed;
  } else {
    c.plan.is_installed_build = keeps_installed_build(c);
    c.plan.build = c.plan.is_installed_build ? c.step()->build.value() : listed_build(c);
  }
}

void bind_sdk(Case& c) {
  InstallPlan& plan = c.plan;
  components::Choices& choices = plan.choices;
  if (c.machine.sdks.empty()) {
    if (c.seen.torch) plan.notes.push_back("Found torch " + c.seen.torch->build.version);
  } else {
    const Preferences preferences = preferences_of(c);
    const auto fits = rank_fits({&plan.build.value()}, c.machine.sdks, preferences);
    const Fit fit = fits.empty() ? fit_of(*plan.build, c.machine.sdks[0], preferences) : fits[0];
    const auto& gpus = fit.view->seen.gpus;
    plan.sdk = *fit.view;
    plan.gpu = fit.gpu;
    plan.notes = explain(c, fit);
    choices.hip_path = fit.view->sdk.path.below(c.seen.real_root).value_or(fit.view->sdk.path.display());
    if (fit.gpu && !(choices.gpu && choices.gpu->is(*fit.gpu))) {
      plan.gpu_is_new = gpus.size() > 1;
      choices.gpu = plan.gpu_is_new ? fit.gpu : std::nullopt;
    }
    if (fit.gpu) choices.is_integrated_first = choices.gpu && gpus[0].integrated && !gpus[0].is(*fit.gpu);
  }
}

const catalog::Build* other_build(const Case& c) {
  const auto fits = rank_fits(c.catalog.candidates(std::nullopt), c.machine.sdks, {});
  return fits.empty() || c.has_origin(observe::Origin::Wheel) ? nullptr : fits[0].build;
}

void check_newer_zluda(Case& c) {
  if (!c.has_origin(observe::Origin::Install) || c.seen.is_shipped || has_error(c.problems)) return;
  const catalog::Build& present = c.seen.zluda->build;
  const catalog::Build* best = other_build(c);
  // A ZLUDA from elsewhere may have no number.
  if (best == nullptr || best->rocm != present.rocm || Version(present.release).empty() ||
      Version(best->release) <= Version(present.release))
    return;
  c.inform("newer-zluda",
           fmt::format("there is a newer ZLUDA: {}, where the app has {}", best->release, present.release),
           way_to_build(c, *best));
}

Fix way_to_build(const Case& c, const catalog::Build& build) {
  InstallRequest request = c.request;
  const auto& before = c.step() != nullptr ? c.step()->build : c.plan.build;
  const bool keeps_rocm = !request.build.from && before && before->rocm == build.rocm;
  request.build = {build.release, keeps_rocm ? std::nullopt : std::optional(build.rocm)};
  const bool keeps_pack = c.step() != nullptr && c.seen.pack && !request.rocblas && !request.rocblas_auto;
  if (keeps_pack && before.value().rocm != build.rocm) request.no_rocblas = true;
  return c.install(request);
}

}  // namespace zludapack::assess
