#pragma once

// The PC's graphics cards as Windows lists them, which needs no SDK.

#include "platform/system.hpp"
#include "util/version.hpp"

namespace zludapack::hip {

/// What the catalogue knows of the cards that have one gfx target.
struct CardModel {
  std::string gfx;
  Strings pci_ids;       ///< four hex digits in lower case, of vendor 1002
  Strings hip;           ///< the SDK versions that serve it, best first
  Version newest_torch;  ///< empty if it runs every torch that ZLUDA does

  bool is_served_by(const Version& sdk) const { return contains(hip, sdk.first(2).str()); }
};

/// Null if the catalogue does not know the target.
const CardModel* find_card_model(const std::vector<CardModel>& models, std::string_view gfx);

struct Card {
  std::string name;
  std::string vendor_id;  ///< four hex digits in lower case, like `device_id`
  std::string device_id;
  std::optional<CardModel> model;  ///< for an AMD card that the catalogue knows
  bool integrated = false;
  std::string amd_driver;  ///< its version; empty if the card runs on another maker's driver, or on none

  bool is_amd() const { return vendor_id == "1002"; }
  /// "AMD Radeon RX 6600 (gfx1032)".
  std::string label() const;
};

/// Those of AMD's display drivers, among the adapters that are plugged in.
Strings amd_driver_versions(const std::vector<DisplayAdapter>& adapters = display_adapters());

/// The PCI cards that are plugged in, the best for ZLUDA first: AMD's, then discrete ones, then known ones.
/// `integrated` holds patterns of gfx targets.
std::vector<Card> identify_cards(const std::vector<DisplayAdapter>& adapters, const std::vector<CardModel>& models,
                                 const Strings& integrated);

/// Whether the PC shows cards, and none is AMD's. One that shows none, as off Windows, is not judged.
bool has_only_other_cards(const std::vector<Card>& cards);
/// Whether the best card is AMD's, and lacks AMD's driver.
bool lacks_amd_driver(const std::vector<Card>& cards);

}  // namespace zludapack::hip
