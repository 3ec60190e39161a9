#include "hip/hip.hpp"

#include <fmt/format.h>

namespace zludapack::hip {
namespace {

bool has_amd_driver(const DisplayAdapter& adapter) {
  const std::string maker = lower(adapter.provider + " " + adapter.name);
  return !adapter.driver_version.empty() &&
         (has_text(maker, "advanced micro") || has_text(maker, "amd") || has_text(maker, "radeon"));
}

/// "73ff" for "dev_" in "PCI\VEN_1002&DEV_73FF&REV_C7".
std::string id_after(const std::string& device_id, std::string_view prefix) {
  const std::string id = lower(device_id);
  const size_t at = id.find(prefix);
  return id.starts_with("pci\\") && at != std::string::npos ? id.substr(at + prefix.size(), 4) : "";
}

}  // namespace

const CardModel* find_card_model(const std::vector<CardModel>& models, std::string_view gfx) {
  const auto model = std::ranges::find(models, lower(gfx), &CardModel::gfx);
  return model == models.end() ? nullptr : &*model;
}

std::string Card::label() const {
  return fmt::format("{} ({})", name, model ? model->gfx : fmt::format("PCI id {}:{}", vendor_id, device_id));
}

Strings amd_driver_versions(const std::vector<DisplayAdapter>& adapters) {
  Strings versions;
  for (const auto& adapter : adapters) {
    if (!adapter.removed && has_amd_driver(adapter) && !contains(versions, adapter.driver_version))
      versions.push_back(adapter.driver_version);
  }
  return versions;
}

std::vector<Card> identify_cards(const std::vector<DisplayAdapter>& adapters, const std::vector<CardModel>& models,
                                 const Strings& integrated) {
  std::vector<Card> cards;
  for (const auto& adapter : adapters) {
    Card card{printable(adapter.name), id_after(adapter.device_id, "ven_"), id_after(adapter.device_id, "dev_")};
    // Remote desktops and virtual screens have adapters too, with no vendor.
    if (adapter.removed || card.vendor_id.empty() || card.vendor_id == "0000") continue;
    if (card.is_amd()) {
      const auto model =
          std::ranges::find_if(models, [&](const CardModel& known) { return contains(known.pci_ids, card.device_id); });
      // A user's entry for the target holds for the built-in ids as well.
      if (model != models.end()) card.model = *find_card_model(models, model->gfx);
      card.integrated = card.model && matches_any(integrated, card.model->gfx);
      if (has_amd_driver(adapter)) card.amd_driver = adapter.driver_version;
      if (card.name.empty() || !has_amd_driver(adapter)) card.name = "AMD graphics card";
    }
    cards.push_back(std::move(card));
  }
  std::ranges::stable_sort(cards, std::greater{}, [](const Card& card) {
    return std::tuple(card.is_amd(), !card.integrated, card.model.has_value(), !card.amd_driver.empty());
  });
  return cards;
}

bool has_only_other_cards(const std::vector<Card>& cards) { return !cards.empty() && !cards[0].is_amd(); }

bool lacks_amd_driver(const std::vector<Card>& cards) {
  return !cards.empty() && cards[0].is_amd() && cards[0].amd_driver.empty();
}

}  // namespace zludapack::hip
