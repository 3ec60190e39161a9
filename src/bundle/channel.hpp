// What a maker publishes beside an app's bundles. docs/updates.md describes the keys.
#pragma once

#include "archive/parts.hpp"
#include "bundle/writer.hpp"

namespace zludapack::bundle {

inline constexpr std::string_view kStableChannel = "stable";

/// Names an app's latest bundle for one variant, with the hashes that let any part of it be checked alone.
/// That of a ZLUDA cell on the stable channel has format 1. Any other has format 2, which older updaters refuse.
struct Channel {
  std::string app;
  std::string version;
  std::string variant;
  std::vector<archive::WrittenFile> parts;  ///< one, unless the bundle is split
  StreamMap map;
  std::string name{kStableChannel};
  std::string torch;       ///< its version; empty if it is not told
  fetch::PublicKeys keys;  ///< as in the bundle's index

  uint64_t packed_size() const;
  uint64_t plain_size() const;
};

/// Without a variant, the name of the list of variants.
std::string channel_file_name(const std::string& app, const std::string& variant, std::string_view channel);
std::string format_channel(const Channel& channel);
Channel parse_channel(std::string_view text, const std::string& name);

/// Format 1.
struct VariantList {
  std::string app;
  std::string version;
  std::string channel;
  std::vector<catalog::Variant> variants;  ///< in the order in which they are tried
};

std::string format_variant_list(const VariantList& list);
/// Nothing for a channel file.
std::optional<VariantList> parse_variant_list(std::string_view text, const std::string& name);

/// What makes a copy of this program an app's setup program. It is a resource of that number, in format 1.
struct AppOffer {
  static constexpr int kResource = 1;

  std::string name;
  std::string title;
  std::string url;  ///< of the list of variants
  fetch::PublicKeys keys;
};

std::string format_offer(const AppOffer& offer);
AppOffer parse_offer(std::string_view text);
/// Whether a zludapack.exe knows variants and setup programs.
bool knows_offers(std::string_view program);

}  // namespace zludapack::bundle
