// The card that an install is for, and the SDK that follows from it.
#include <fmt/format.h>

#include "assess/backend.hpp"
#include "sdk/store.hpp"

namespace zludapack::assess {
namespace {

constexpr const char* kSdkPage = "https://www.amd.com/en/developer/resources/rocm-hub/hip-sdk.html";

hip::Card card_of(const std::string& name, const std::string& gfx, const catalog::Catalog& catalog) {
  const hip::CardModel* model = hip::find_card_model(catalog.cards, gfx);
  return {.name = name, .vendor_id = "1002", .model = model != nullptr ? *model : hip::CardModel{gfx}};
}

/// The ROCm major that the request or an earlier install would have kept.
std::optional<int> preferred_rocm(const Case& c) {
  if (c.request.build.rocm) return c.request.build.rocm;
  if (c.seen.build_at_hand) return c.seen.build_at_hand->rocm;
  return c.kept_step() != nullptr ? std::optional(c.kept_step()->build.value().rocm) : std::nullopt;
}

bool has_build_for(const Case& c, const Version& sdk) {
  if (c.request.build.rocm.value_or(sdk[0]) != sdk[0]) return false;
  if (c.seen.build_at_hand) return c.seen.build_at_hand->loads_with(sdk);
  return std::ranges::any_of(c.catalog.candidates(c.request.build.release),
                             [&](const catalog::Build* build) { return build->loads_with(sdk); });
}

/// Whether a kernel pack, the user's or the catalogue's, serves the card on that SDK.
bool has_pack_for(const Case& c, const std::string& gfx, const Version& sdk) {
  return (c.seen.pack && hip::has_kernels(c.seen.pack->kernels, gfx)) ||
         catalog::find_kernels(c.catalog.kernels, gfx, sdk) != nullptr;
}

bool serves(const Case& c, const observe::SdkView& view, const hip::CardModel& model) {
  const bool is_seen = std::ranges::count(view.seen.gpus, model.gfx, &hip::Gpu::gfx) > 0;
  return (hip::has_kernels(view.kernels, model.gfx) || has_pack_for(c, model.gfx, view.sdk.version)) &&
         (is_seen || model.is_served_by(view.sdk.version));
}

const catalog::SdkRelease& release_for(const Case& c, const hip::Card& card) {
  std::vector<const catalog::SdkRelease*> fitting;
  for (const auto& version : card.model.value().hip) {
    const auto release = std::ranges::find(c.catalog.sdks, Version(version), &catalog::SdkRelease::version);
    if (release != c.catalog.sdks.end() && has_build_for(c, release->version)) fitting.push_back(&*release);
  }
  if (fitting.empty()) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("the catalogue has no HIP SDK that serves both the {} and this ZLUDA", card.label()),
                to_pass("name one, as in", {"--sdk", "6.4"}));
  }
  const std::string& gfx = card.model->gfx;
  std::erase_if(fitting, [&](const catalog::SdkRelease* release) {
    return !release->may_serve(gfx) && !has_pack_for(c, gfx, release->version);
  });
  if (fitting.empty()) {
    throw Error(
        Fault::Unsuitable, "rocblas-kernels-missing",
        fmt::format("neither AMD's HIP SDK nor a pack that zludapack knows has kernels for the {}", card.label()),
        to_pass(fmt::format("if you have a community rocBLAS pack for {}, pass it with", gfx), {"--rocblas", "PACK"}));
  }
  const auto rocm = preferred_rocm(c);
  const auto kept =
      std::ranges::find_if(fitting, [&](const catalog::SdkRelease* release) { return release->version[0] == rocm; });
  const catalog::SdkRelease* chosen = kept != fitting.end() ? *kept : fitting[0];
  return *chosen;
}

void use_only(Case& c, observe::SdkView view) {
  c.given_sdk = view.sdk;
  c.machine.sdks = {std::move(view)};
}

void take_release(Case& c, const catalog::SdkRelease& release) {
  const auto& views = c.machine.sdks;
  const auto present =
      std::ranges::find(views, release.version, [](const observe::SdkView& view) { return view.sdk.version; });
  if (present != views.end()) return use_only(c, *present);
  c.plan.sdk_to_unpack = SdkSource{&release};
  // Its hipInfo cannot be asked yet, and the catalogue answers for its kernels.
  const Path folder = c.machine.own_sdks / release.version.str();
  observe::SdkView view{{folder, release.version, "zludapack"},
                        {{}, "its SDK is not unpacked yet"},
                        {},
                        true,
                        folder / "bin/rocblas/library"};
  const std::string gfx = c.gfx();
  if (c.plan.card && release.may_serve(gfx) &&
      catalog::find_kernels(c.catalog.kernels, gfx, release.version) == nullptr)
    view.kernels = hip::kernel_files(gfx);
  use_only(c, view);
}

void choose_sdk_for_card(Case& c) {
  if (!c.plan.card) {
    if (!c.machine.sdks.empty()) return;
    const auto& cards = c.machine.cards;
    throw Error(Fault::Unsuitable, "card-unknown",
                cards.empty() ? "no AMD graphics card was found, so there is no telling which HIP SDK to get"
                              : fmt::format("zludapack does not know the {}", cards[0].label()),
                to_pass("name the card's target, as in", {"--gfx", "gfx1030"}));
  }
  const hip::CardModel& model = c.plan.card->model.value();
  std::vector<observe::SdkView> serving = c.machine.sdks;
  std::erase_if(serving, [&](const observe::SdkView& view) {
    return !serves(c, view, model) || !has_build_for(c, view.sdk.version);
  });
  if (serving.empty()) {
    // For a card that the catalogue does not know, no other SDK is likelier than those that are here.
    if (model.hip.empty() && !c.machine.sdks.empty()) return;
    return take_release(c, release_for(c, *c.plan.card));
  }
  const auto rocm = preferred_rocm(c);
  if (rocm && std::ranges::none_of(serving, [&](const observe::SdkView& view) { return view.sdk.major() == rocm; }))
    return use_only(c, serving[0]);
  c.machine.sdks = std::move(serving);
}

}  // namespace

std::optional<hip::Card> card_to_serve(const Case& c) {
  const auto& cards = c.machine.cards;
  const auto is_named = [&](const hip::Card& card) { return card.model && card.model->gfx == c.request.gfx; };
  if (const auto named = std::ranges::find_if(cards, is_named); named != cards.end()) return *named;
  if (c.request.gfx)
    return card_of(cards.empty() || !cards[0].is_amd() ? "AMD card" : cards[0].name, *c.request.gfx, c.catalog);
  std::vector<hip::Gpu> gpus;
  for (const auto& view : c.machine.sdks) gpus.insert(gpus.end(), view.seen.gpus.begin(), view.seen.gpus.end());
  if (const auto asked = std::ranges::find(gpus, c.request.gpu.value_or(-1), &hip::Gpu::index); asked != gpus.end())
    return card_of(asked->name, asked->gfx, c.catalog);
  const auto bound = c.kept_step() != nullptr ? c.kept_step()->choices.gpu : std::nullopt;
  if (bound && std::ranges::any_of(gpus, [&](const hip::Gpu& gpu) { return gpu.is(*bound); }))
    return card_of(bound->name, bound->gfx, c.catalog);
  // Without an SDK, only Windows' list shows that the bound one is still there.
  if (const auto listed = std::ranges::find(cards, bound ? bound->name : "", &hip::Card::name);
      bound && gpus.empty() && listed != cards.end() && listed->model)
    return *listed;
  if (!cards.empty() && cards[0].model) return cards[0];
  // Without ZLUDA's SDK to ask, `--gfx` would have to be repeated.
  if (const auto& step = c.seen.installed; gpus.empty() && step && !step->build && !step->choices.gfx.empty())
    return card_of("AMD card", step->choices.gfx, c.catalog);
  if (gpus.empty()) return std::nullopt;
  const hip::Gpu best = std::ranges::min(gpus, {}, &hip::Gpu::integrated);
  return card_of(best.name, best.gfx, c.catalog);
}

std::optional<Error> sdk_problem(const Case& c) {
  Case trial = c;
  return failure_of([&] { choose_sdk_for_card(trial); });
}

void choose_sdk(Case& c) {
  const InstallRequest& request = c.request;
  if ((!request.sdk && !request.sdk_file) || c.seen.has_unpacked_sdk) return;
  if (request.sdk_file) {
    c.plan.sdk_to_unpack = SdkSource{nullptr, *request.sdk_file};
  } else if (request.sdk != kAuto) {
    take_release(c, catalog::select_sdk_release(c.catalog.sdks, request.sdk.value()));
  } else if (!c.given_sdk) {
    if (const auto problem = failure_of([&] { choose_sdk_for_card(c); }))
      throw problem->with_fix(ways_to_other_backends(c).or_else(problem->fix()));
  }
  if (!c.plan.sdk_to_unpack) return;
  if (!c.machine.is_windows) throw sdk::needs_windows_to_unpack();
  if (request.accepts_amd_terms) return;
  const catalog::SdkRelease* release = c.plan.sdk_to_unpack->release;
  c.refuse({Fault::Unsuitable, "amd-terms", "AMD's HIP SDK comes under AMD's terms, which you have not accepted",
            to_get("read them", (release != nullptr ? *release : c.catalog.sdks.front()).terms)
                .then(to_pass("add", {"--accept-amd-terms"}))});
}

void check_sdk(Case& c) {
  // Elsewhere, the environment is being prepared for another PC.
  if (!c.plan.build || (!c.plan.sdk && !c.machine.is_windows && !c.is_asked)) return;
  const catalog::Build& build = *c.plan.build;
  if (!c.plan.sdk) {
    return c.problems.push_back(
        {"hip-sdk-missing", c.machine.is_windows ? Severity::Error : Severity::Warning,
         fmt::format("{} needs HIP SDK {}, and this PC has none", build.name(), join(build.wanted_sdks(), " or ")),
         way_to_sdk(c, build.wanted_sdks(), get_sdk_for_card(c))});
  }
  const Version& version = c.plan.sdk->sdk.version;
  if (!build.loads_with(version)) {
    c.refuse(sdk_mismatch(c, build));
    if (c.request.ignore_compatibility) c.problems.back().refusal.reset();
  } else if (!build.hip.empty() && !contains(build.hip, version.str())) {
    const auto better = better_sdk_for(c, build);
    c.warn("hip-sdk-untried",
           fmt::format("{} is known to work with HIP SDK {}, and not with {}", build.name(), join(build.hip, " and "),
                       version.str()),
           better ? c.install({.hip_path = better}, "if the app fails, run") : Fix());
  }
}

std::optional<Path> better_sdk_for(const Case& c, const catalog::Build& build) {
  const auto is_known = [&](const observe::SdkView& view) { return contains(build.hip, view.sdk.version.str()); };
  const auto known = std::ranges::find_if(c.seen.machine.sdks, is_known);
  if (known == c.seen.machine.sdks.end() || (c.plan.sdk && is_known(*c.plan.sdk))) return std::nullopt;
  return known->sdk.path;
}

Error sdk_mismatch(const Case& c, const catalog::Build& build) {
  const std::string needs =
      fmt::format("{} needs HIP SDK {}", c.has_origin(observe::Origin::Script) ? build.name() : build.label(),
                  join(build.wanted_sdks(), " or "));
  const auto& views = c.machine.sdks;
  const auto fitting =
      std::ranges::find_if(views, [&](const observe::SdkView& view) { return build.loads_with(view.sdk.version); });
  if (fitting != views.end()) {
    return {Fault::Unsuitable, "hip-sdk-mismatch",
            fmt::format("{}, and this environment is set to use {}", needs, c.plan.sdk.value().sdk.version.str()),
            c.install({.hip_path = fitting->sdk.path})};
  }
  const catalog::Build* other = other_build(c);
  return {Fault::Unsuitable, "hip-sdk-mismatch",
          fmt::format("{}, and {} {}", needs, c.request.hip_path ? "--hip-path names" : "this PC has",
                      c.machine.sdk_versions()),
          way_to_sdk(c, build.wanted_sdks(), other != nullptr ? way_to_build(c, *other) : Fix())};
}

Fix way_to_sdk(const Case& c, const Strings& versions, const Fix& way_round) {
  for (const auto& sdk : c.machine.incomplete_sdks) {
    const bool is_ours = sdk.path.parent() == c.machine.own_sdks;
    if (contains(versions, sdk.version.str()) && (way_round.empty() || !is_ours))
      return complete_sdk(sdk, c.machine, c.env.root);
  }
  return way_round.empty() ? to_get("install AMD's HIP SDK " + join(versions, " or "), kSdkPage) : way_round;
}

Fix get_sdk_for_card(const Case& c) {
  if (c.machine.cards.empty() || !c.machine.cards[0].model) return {};
  return c.install({.sdk = std::string(kAuto), .rocblas_auto = true}, "to get the one for your card, run");
}

Fix reinstall_sdk(const Strings& versions) {
  return to_get(fmt::format("install AMD's HIP SDK {} again, with its libraries,", join(versions, " or ")), kSdkPage);
}

Fix restore_unpacked_sdk(const Path& environment, const hip::HipSdk& sdk) {
  return to_install(environment, {.sdk = sdk.version.str(), .accepts_amd_terms = true},
                    "to put the HIP SDK's missing files back, run");
}

Fix complete_sdk(const hip::HipSdk& incomplete, const observe::Machine& machine, const Path& environment) {
  if (incomplete.path.parent() == machine.own_sdks) return restore_unpacked_sdk(environment, incomplete);
  return Fix(fmt::format("put back {}, which is missing", (incomplete.path / "bin/rocblas.dll").display()))
      .or_else(reinstall_sdk({incomplete.version.str()}));
}

}  // namespace zludapack::assess
