// Which of a shipped app's variants a PC can run.
#include <fmt/format.h>

#include "assess/backend.hpp"

namespace zludapack::assess {
namespace {

bool is_of_kind(const hip::Card& card, const std::string& kind, const hip::GpuFacts& facts) {
  if (kind.starts_with("gfx")) return card.model && hip::matches_any({kind}, card.model->gfx);
  const uint64_t least = kind.starts_with("sm_") ? parse_number(kind.substr(3)).value_or(0) : 0;
  return card.is_nvidia() && std::cmp_greater_equal(facts.capability_of(card.device_id), least);
}

/// Runs `look` on the case of an install into a runtime with that torch.
void as_if_installing(int rocm, const std::string& torch, const observe::Machine& machine,
                      const std::optional<std::string>& gfx, const catalog::Catalog& catalog,
                      const std::function<void(Case&)>& look) {
  const InstallRequest request{.build = {.rocm = rocm != 0 ? std::optional(rocm) : std::nullopt},
                               .backend = zluda_backend().name(),
                               .sdk = std::string(kAuto),
                               .rocblas_auto = true,
                               .gfx = gfx};
  observe::Observation seen{.is_shipped = true, .machine = machine};
  if (!torch.empty()) seen.torch = python::Torch{{torch, std::string(catalog::kTorchCuda)}};
  Case c = open_case(&request, seen, catalog);
  look(c);
}

Error unfit(const std::string& reason) { return {Fault::Unsuitable, "variant-unfit", reason, {}}; }

}  // namespace

std::vector<catalog::Variant> variants_in_order(std::vector<catalog::Variant> variants, const observe::Machine& machine,
                                                const std::optional<std::string>& gfx,
                                                const catalog::Catalog& catalog) {
  int best = 0;
  as_if_installing(0, "", machine, gfx, catalog, [&](Case& c) {
    if (!attempt(c, choose_sdk) || c.machine.sdks.empty()) return;
    best =
        std::ranges::max(c.machine.sdks, {}, [](const observe::SdkView& view) { return view.sdk.version; }).sdk.major();
  });
  const auto first = std::ranges::find_if(variants, &catalog::Variant::rocm);
  const auto preferred = std::ranges::find(variants, best, &catalog::Variant::rocm);
  if (best != 0 && preferred != variants.end()) std::rotate(first, preferred, preferred + 1);
  return variants;
}

std::optional<Error> variant_problem(const catalog::Variant& variant, const std::string& torch,
                                     const observe::Machine& machine, const std::optional<std::string>& gfx,
                                     const catalog::Catalog& catalog) {
  if (variant.rocm() == 0) {
    const auto cards = gfx ? std::vector{hip::Card{.model = hip::CardModel{*gfx}}} : machine.cards;
    for (const auto& kind : variant.cards) {
      if (std::ranges::any_of(cards, [&](const hip::Card& card) { return is_of_kind(card, kind, catalog.gpus); }))
        return std::nullopt;
    }
    return variant.cards.empty() ? std::nullopt
                                 : std::optional(unfit(fmt::format("{} is for a card that this PC lacks ({})",
                                                                   variant.name, join(variant.cards, ", "))));
  }
  std::optional<Error> problem;
  as_if_installing(variant.rocm(), torch, machine, gfx, catalog, [&](Case& c) {
    problem = reason_to_keep_off(c);
    if (!problem && !c.plan.card) problem = unfit("this PC has no AMD card that zludapack knows");
    if (!problem) problem = sdk_problem(c);
    if (!problem && !torch.empty()) check_torch_limits(c);
    if (has_error(c.problems)) problem = c.problems[0].as_error();
  });
  return problem ? std::optional(unfit(fmt::format("{} needs ZLUDA, and {}", variant.name, problem->what())))
                 : std::nullopt;
}

Strings unserved_cards(const std::vector<catalog::Variant>& variants, const std::map<std::string, std::string>& torches,
                       const catalog::Catalog& catalog) {
  Strings unserved;
  const auto look_at = [&](const std::string& label, const std::vector<hip::Card>& cards) {
    const observe::Machine machine{.is_windows = true, .cards = cards};
    const auto serves = [&](const catalog::Variant& each) {
      return !variant_problem(each, torches.contains(each.name) ? torches.at(each.name) : "", machine, {}, catalog);
    };
    if (!contains(unserved, label) && std::ranges::none_of(variants, serves)) unserved.push_back(label);
  };
  look_at("a PC without a card", {});
  std::map<int, std::string> nvidias;
  for (const auto& [id, capability] : catalog.gpus.nvidia) nvidias[capability] = id;
  for (const auto& [capability, id] : nvidias) look_at(fmt::format("sm_{}", capability), {{"NVIDIA card", "10de", id}});
  for (const auto& model : catalog.cards) look_at(model.gfx, {{"AMD card", "1002", "", model, false, "1"}});
  return unserved;
}

void check_variant(Case& c) {
  const auto& app = c.seen.payload.app;
  if (!app || !c.machine.is_windows || c.seen.named_variant == app->variant.name) return;
  if (const auto problem = variant_problem(app->variant, "", c.machine, {}, c.catalog))
    c.error(problem->code(), fmt::format("its variant {}", problem->what()), to_change_variant(c.env.root));
}

}  // namespace zludapack::assess
