#include "install/card.hpp"

#include <fmt/format.h>

#include "install/problems.hpp"
#include "sdk/installer.hpp"

namespace zludapack {
namespace {

Card card_of(const std::string& name, const std::string& gfx, const Catalog& catalog) {
  const CardModel* model = find_card_model(catalog.cards, gfx);
  return {.name = name, .vendor_id = "1002", .model = model != nullptr ? *model : CardModel{gfx}};
}

/// The ROCm major that the flags or an earlier install would have kept.
std::optional<int> preferred_rocm(const InstallRequest& request, const Observation& seen) {
  if (request.build.rocm) return request.build.rocm;
  if (seen.build_at_hand) return seen.build_at_hand->rocm;
  return seen.installed && !request.upgrade ? std::optional(seen.installed->build.rocm) : std::nullopt;
}

bool has_build_for(const Version& sdk, const InstallRequest& request, const Observation& seen, const Catalog& catalog) {
  if (request.build.rocm.value_or(sdk[0]) != sdk[0]) return false;
  if (seen.build_at_hand) return seen.build_at_hand->loads_with(sdk);
  return std::ranges::any_of(catalog.candidates(request.build.release),
                             [&](const Build* build) { return build->loads_with(sdk); });
}

/// Whether the card would run on it, given a kernel pack from the catalogue.
bool serves(const SdkView& view, const CardModel& model, const Observation& seen, const Catalog& catalog) {
  const bool is_seen = std::ranges::count(view.seen.gpus, model.gfx, &Gpu::gfx) > 0;
  const bool can_have_kernels = has_kernels(view.kernels, model.gfx) ||
                                (seen.pack && has_kernels(seen.pack->kernels, model.gfx)) ||
                                find_kernels(catalog.kernels, model.gfx, view.sdk.version) != nullptr;
  return can_have_kernels && (is_seen || model.is_served_by(view.sdk.version));
}

const SdkRelease& release_for(const Card& card, const InstallRequest& request, const Observation& seen,
                              const Catalog& catalog) {
  std::vector<const SdkRelease*> fitting;
  for (const auto& version : card.model.value().hip) {
    const auto release = std::ranges::find(catalog.sdks, Version(version), &SdkRelease::version);
    if (release != catalog.sdks.end() && has_build_for(release->version, request, seen, catalog))
      fitting.push_back(&*release);
  }
  if (fitting.empty()) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("the catalogue has no HIP SDK that serves both the {} and this ZLUDA", card.label()),
                to_pass("name one, as in", {"--sdk", "6.4"}));
  }
  const std::string& gfx = card.model->gfx;
  std::erase_if(fitting, [&](const SdkRelease* release) {
    return !release->may_serve(gfx) && find_kernels(catalog.kernels, gfx, release->version) == nullptr &&
           !(seen.pack && has_kernels(seen.pack->kernels, gfx));
  });
  if (fitting.empty()) {
    throw Error(
        Fault::Unsuitable, "rocblas-kernels-missing",
        fmt::format("neither AMD's HIP SDK nor a pack that zludapack knows has kernels for the {}", card.label()),
        to_pass(fmt::format("if you have a community rocBLAS pack for {}, pass it with", gfx), {"--rocblas", "PACK"}));
  }
  const auto rocm = preferred_rocm(request, seen);
  const auto kept =
      std::ranges::find_if(fitting, [&](const SdkRelease* release) { return release->version[0] == rocm; });
  const SdkRelease* chosen = kept != fitting.end() ? *kept : fitting[0];
  return *chosen;
}

void use_only(SdkView view, Observation& expected) {
  expected.given_sdk = view.sdk;
  expected.machine.sdks = {std::move(view)};
}

/// Its hipInfo cannot be asked yet, and the catalogue answers for its kernels.
SdkView expected_view(const SdkRelease& release, const std::optional<Card>& card, const Observation& seen,
                      const Catalog& catalog) {
  SdkView view{{seen.user_sdks / release.version.str(), release.version, "zludapack"}, {}, {}, true};
  view.seen.unknown_because = "its SDK is not unpacked yet";
  if (card && release.may_serve(card->model.value().gfx) &&
      find_kernels(catalog.kernels, card->model.value().gfx, release.version) == nullptr)
    view.kernels = kernel_files(card->model.value().gfx);
  return view;
}

void take_release(const SdkRelease& release, const Catalog& catalog, Observation& expected, Resolution& resolution) {
  const auto& views = expected.machine.sdks;
  const auto present = std::ranges::find(views, release.version, [](const SdkView& view) { return view.sdk.version; });
  if (present != views.end()) return use_only(*present, expected);
  resolution.sdk_to_unpack = SdkSource{&release};
  use_only(expected_view(release, resolution.card, expected, catalog), expected);
}

void choose_sdk_for_card(const InstallRequest& request, const Catalog& catalog, Observation& expected,
                         Resolution& resolution) {
  if (!resolution.card) {
    if (!expected.machine.sdks.empty()) return;
    const auto& cards = expected.machine.cards;
    throw Error(Fault::Unsuitable, "card-unknown",
                cards.empty() ? "no AMD graphics card was found, so there is no telling which HIP SDK to get"
                              : fmt::format("zludapack does not know the {}", cards[0].label()),
                to_pass("name the card's target, as in", {"--gfx", "gfx1030"}));
  }
  std::vector<SdkView> serving;
  std::ranges::copy_if(expected.machine.sdks, std::back_inserter(serving), [&](const SdkView& view) {
    return serves(view, resolution.card->model.value(), expected, catalog) &&
           has_build_for(view.sdk.version, request, expected, catalog);
  });
  if (serving.empty()) {
    // For a card that the catalogue does not know, no other SDK is likelier than those that are here.
    if (resolution.card->model.value().hip.empty() && !expected.machine.sdks.empty()) return;
    return take_release(release_for(*resolution.card, request, expected, catalog), catalog, expected, resolution);
  }
  const auto rocm = preferred_rocm(request, expected);
  if (rocm && std::ranges::none_of(serving, [&](const SdkView& view) { return view.sdk.major() == rocm; }))
    return use_only(serving[0], expected);
  expected.machine.sdks = std::move(serving);
}

}  // namespace

std::optional<Card> card_to_serve(const InstallRequest& request, const Observation& seen, const Catalog& catalog) {
  const auto& cards = seen.machine.cards;
  if (request.gfx)
    return card_of(cards.empty() || !cards[0].is_amd() ? "AMD card" : cards[0].name, *request.gfx, catalog);
  std::vector<Gpu> gpus;
  for (const auto& view : seen.machine.sdks) gpus.insert(gpus.end(), view.seen.gpus.begin(), view.seen.gpus.end());
  if (const auto asked = std::ranges::find(gpus, request.gpu.value_or(-1), &Gpu::index); asked != gpus.end())
    return card_of(asked->name, asked->gfx, catalog);
  const auto bound = seen.installed && !request.upgrade ? seen.installed->choices.gpu : std::nullopt;
  if (bound && std::ranges::any_of(gpus, [&](const Gpu& gpu) { return gpu.is(*bound); }))
    return card_of(bound->name, bound->gfx, catalog);
  if (!cards.empty() && cards[0].model) return cards[0];
  if (gpus.empty()) return std::nullopt;
  const Gpu best = std::ranges::min(gpus, {}, &Gpu::integrated);
  return card_of(best.name, best.gfx, catalog);
}

std::optional<Error> other_makers_card(const InstallRequest& request, const Machine& machine) {
  const auto& cards = machine.cards;
  const auto nvidia = std::ranges::find(cards, "10de", &Card::vendor_id);
  // Many PCs with an NVIDIA card also have graphics in their AMD processor.
  const bool has_better_card = nvidia != cards.end() && cards[0].integrated;
  if (request.gfx || (!has_only_other_cards(cards) && !has_better_card)) return std::nullopt;
  return Error(
      Fault::Unsuitable, "no-amd-card",
      fmt::format("this PC's graphics card is the {}, and ZLUDA is for AMD's",
                  (nvidia != cards.end() ? *nvidia : cards[0]).name),
      Remedy("leave the app as it is")
          .or_else(to_pass("to set it up for an AMD card all the same, name that, as in", {"--gfx", "gfx1030"})));
}

void choose_sdk(const InstallRequest& request, const Catalog& catalog, Observation& expected, Resolution& resolution) {
  if (request.sdk_file) {
    resolution.sdk_to_unpack = SdkSource{nullptr, *request.sdk_file};
  } else if (request.sdk != kAuto) {
    take_release(select_sdk_release(catalog.sdks, request.sdk.value()), catalog, expected, resolution);
  } else if (!expected.given_sdk) {
    choose_sdk_for_card(request, catalog, expected, resolution);
  }
  if (!resolution.sdk_to_unpack) return;
  if (!expected.machine.is_windows) throw needs_windows_to_unpack();
  if (request.accepts_amd_terms) return;
  const SdkRelease* release = resolution.sdk_to_unpack->release;
  resolution.machine_problems.push_back(
      Finding::of({Fault::Unsuitable, "amd-terms", "AMD's HIP SDK comes under AMD's terms, which you have not accepted",
                   to_get("read them", (release != nullptr ? *release : catalog.sdks.front()).terms)
                       .then(to_pass("add", {"--accept-amd-terms"}))}));
}

}  // namespace zludapack
