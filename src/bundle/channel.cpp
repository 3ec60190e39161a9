#include "bundle/channel.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "util/json.hpp"

namespace zludapack::bundle {
namespace {

constexpr std::string_view kOfferKind = "the setup program of an app, format 1";

void require_sense(bool condition, const char* subject) {
  if (!condition) throw bad_archive(fmt::format("its {} make no sense", subject));
}

uint64_t amount(const Json& number, uint64_t most) {
  require_sense(number.is_number_unsigned() && number <= most, "numbers");
  return number.get<uint64_t>();
}

Channel read_channel(const Json& json) {
  constexpr uint64_t kMostBytes = 64 * kGiB;
  require_format(json, 2, "the channel file", Fault::Unsuitable);
  Channel channel{.app = json.at("app").get<std::string>(),
                  .version = json.at("version").get<std::string>(),
                  .variant = json.contains("rocm")
                                 ? catalog::Variant::of_zluda(static_cast<int>(amount(json.at("rocm"), 99))).name
                                 : json.at("variant").get<std::string>(),
                  .name = json.value("channel", std::string(kStableChannel)),
                  .torch = json.value("torch", ""),
                  .keys = fetch::parse_keys(json.value("keys", Strings()))};
  require_sense(catalog::is_short_name(channel.variant) && catalog::is_short_name(channel.name), "names");
  require_sense(python::PackageVersion::parse(channel.version).has_value(), "version's numbers");
  uint64_t in_parts = 0;
  for (const auto& part : json.at("parts")) {
    channel.parts.push_back(
        {part.at("name").get<std::string>(), amount(part.at("size"), kMostBytes), part.at("sha256").get<Digest>()});
    require_sense(is_bare_name(channel.parts.back().name), "parts' names");
    in_parts += channel.parts.back().size;
  }
  StreamMap& map = channel.map;
  map.chunks.window_bits = static_cast<int>(amount(json.at("window_bits"), 24));
  uint64_t packed = 0;
  uint64_t plain = 0;
  for (const auto& row : json.at("chunks")) {
    map.chunks.chunks.push_back({.packed_size = static_cast<uint32_t>(amount(row.at(0), archive::kMaxChunkSize)),
                                 .plain_size = static_cast<uint32_t>(amount(row.at(1), archive::kMaxChunkSize)),
                                 .checksum = archive::chunk_checksum(row.at(2).get<Digest>()),
                                 .sha256 = row.at(2).get<Digest>()});
    require_sense(row.at(0) > 0 && row.at(1) > 0, "chunks");
    packed += map.chunks.chunks.back().packed_size;
    plain += map.chunks.chunks.back().plain_size;
  }
  for (const auto& blocks : json.at("headers"))
    map.headers.push_back(static_cast<uint32_t>(amount(blocks, UINT16_MAX)));
  for (const auto& row : json.value("runs", Json::array())) {
    const uint64_t first = amount(row.at(1), map.chunks.chunks.size());
    map.runs[row.at(0).get<Digest>()] = {first, amount(row.at(2), map.chunks.chunks.size() - first),
                                         amount(row.at(3), map.headers.size())};
  }
  const Json& index = json.at("index");
  map.index_offset = amount(index.at("offset"), kMostBytes);
  map.index_size = amount(index.at("size"), kMaxIndexSize);
  map.index_sha256 = index.at("sha256").get<Digest>();
  require_sense(
      map.chunks.window_bits >= 18 && packed > 0 && packed < in_parts && map.index_offset + map.index_size <= plain,
      "sizes");
  return channel;
}

auto not_a_channel(const std::string& name) {
  return [name](const std::string& problem) {
    return Error(Fault::BadData, "bad-channel", fmt::format("{} is not a channel file: {}", name, problem),
                 "check the address; a channel file has a name such as paint-win32-x64.json");
  };
}

}  // namespace

uint64_t Channel::packed_size() const {
  uint64_t size = 0;
  for (const auto& part : parts) size += part.size;
  return size;
}

uint64_t Channel::plain_size() const { return map.index_offset + map.index_size; }

std::string channel_file_name(const std::string& app, const std::string& variant, std::string_view channel) {
  return fmt::format("{}-win32-x64{}{}.json", app, variant.empty() ? "" : "-" + variant,
                     channel == kStableChannel ? "" : "." + std::string(channel));
}

std::string format_channel(const Channel& channel) {
  const StreamMap& map = channel.map;
  const int rocm = catalog::Variant{channel.variant}.rocm();
  Json json = {{"format", rocm != 0 && channel.name == kStableChannel ? 1 : 2},
               {"app", channel.app},
               {"version", channel.version},
               {"variant", channel.variant},
               {"channel", channel.name},
               {"rocm", rocm},
               {"torch", channel.torch},
               {"keys", fetch::texts_of(channel.keys)},
               {"parts", Json::array()},
               {"index", {{"offset", map.index_offset}, {"size", map.index_size}, {"sha256", map.index_sha256}}},
               {"window_bits", map.chunks.window_bits},
               {"chunks", Json::array()},
               {"headers", map.headers},
               {"runs", Json::array()}};
  if (rocm == 0) json.erase("rocm");
  for (const auto& part : channel.parts)
    json["parts"].push_back({{"name", part.name}, {"size", part.size}, {"sha256", part.sha256}});
  for (const auto& chunk : map.chunks.chunks)
    json["chunks"].push_back(Json::array({chunk.packed_size, chunk.plain_size, chunk.sha256}));
  for (const auto& [fingerprint, run] : map.runs)
    json["runs"].push_back(Json::array({fingerprint, run.first_chunk, run.chunk_count, run.first_file}));
  // A line for each key, since the last three lists are long.
  Strings lines;
  for (const auto& item : json.items())
    lines.push_back(fmt::format("  \"{}\": {}", item.key(), dump_json(item.value(), -1)));
  return "{\n" + join(lines, ",\n") + "\n}\n";
}

Channel parse_channel(std::string_view text, const std::string& name) {
  return read_json(text, read_channel, not_a_channel(name));
}

std::string format_variant_list(const VariantList& list) {
  Json json = {{"format", 1}, {"app", list.app}, {"version", list.version}, {"channel", list.channel}};
  for (const auto& [name, cards] : list.variants) json["variants"].push_back({{"name", name}, {"cards", cards}});
  return dump_json(json) + "\n";
}

std::optional<VariantList> parse_variant_list(std::string_view text, const std::string& name) {
  const auto read = [](const Json& json) -> std::optional<VariantList> {
    if (!json.contains("variants")) return std::nullopt;
    require_format(json, 1, "the list of variants", Fault::Unsuitable);
    VariantList list{json.at("app").get<std::string>(), json.at("version").get<std::string>(),
                     json.at("channel").get<std::string>()};
    require_sense(!catalog::app_name_complaint(list.app) && catalog::is_short_name(list.channel), "names");
    for (const auto& each : json.at("variants")) {
      list.variants.push_back({each.at("name").get<std::string>(), each.at("cards").get<Strings>()});
      require_sense(catalog::is_short_name(list.variants.back().name) && list.variants.size() <= 256, "variants");
    }
    return list;
  };
  return read_json(text, read, not_a_channel(name));
}

std::string format_offer(const AppOffer& offer) {
  return dump_json({{"kind", kOfferKind},
                    {"name", offer.name},
                    {"title", offer.title},
                    {"url", offer.url},
                    {"keys", fetch::texts_of(offer.keys)}});
}

AppOffer parse_offer(std::string_view text) {
  const auto read = [](const Json& json) {
    AppOffer offer{json.at("name").get<std::string>(), json.at("title").get<std::string>(),
                   json.at("url").get<std::string>(), fetch::parse_keys(json.at("keys").get<Strings>())};
    require_sense(json.at("kind") == kOfferKind && !catalog::app_name_complaint(offer.name), "settings");
    return offer;
  };
  return read_json(text, read,
                   [](const std::string& problem) { return bad_archive("this setup program is damaged: " + problem); });
}

bool knows_offers(std::string_view program) { return has_text(program, kOfferKind); }

}  // namespace zludapack::bundle
