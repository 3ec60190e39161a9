#include "bundle/writer.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "util/json.hpp"

namespace zludapack::bundle {
namespace {

void require_sense(bool condition, const char* subject) {
  if (!condition) throw bad_archive(fmt::format("its {} make no sense", subject));
}

uint64_t amount(const Json& number, uint64_t most) {
  require_sense(number.is_number_unsigned() && number <= most, "numbers");
  return number.get<uint64_t>();
}

Channel read_channel(const Json& json) {
  constexpr uint64_t kMostBytes = 64 * kGiB;
  require_format(json, 1, "the channel file", Fault::Unsuitable);
  Channel channel{json.at("app").get<std::string>(), json.at("version").get<std::string>(),
                  static_cast<int>(amount(json.at("rocm"), 99))};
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
                                 .sha256 = row.at(2).get<Digest>()});
    require_sense(row.at(0) > 0 && row.at(1) > 0, "chunks");
    packed += map.chunks.chunks.back().packed_size;
    plain += map.chunks.chunks.back().plain_size;
  }
  for (const auto& blocks : json.at("headers"))
    map.headers.push_back(static_cast<uint32_t>(amount(blocks, UINT16_MAX)));
  const Json& index = json.at("index");
  map.index_offset = amount(index.at("offset"), kMostBytes);
  map.index_size = amount(index.at("size"), kMaxIndexSize);
  map.index_sha256 = index.at("sha256").get<Digest>();
  require_sense(
      map.chunks.window_bits >= 18 && packed > 0 && packed < in_parts && map.index_offset + map.index_size <= plain,
      "sizes");
  return channel;
}

}  // namespace

std::string channel_name(const std::string& app, int rocm) {
  return fmt::format("{}-win32-x64-rocm{}.json", app, rocm);
}

std::string format_channel(const Channel& channel) {
  const StreamMap& map = channel.map;
  Json json = {{"format", 1},
               {"app", channel.app},
               {"version", channel.version},
               {"rocm", channel.rocm},
               {"parts", Json::array()},
               {"index", {{"offset", map.index_offset}, {"size", map.index_size}, {"sha256", map.index_sha256}}},
               {"window_bits", map.chunks.window_bits},
               {"chunks", Json::array()},
               {"headers", map.headers}};
  for (const auto& part : channel.parts)
    json["parts"].push_back({{"name", part.name}, {"size", part.size}, {"sha256", part.sha256}});
  for (const auto& chunk : map.chunks.chunks)
    json["chunks"].push_back(Json::array({chunk.packed_size, chunk.plain_size, chunk.sha256}));
  // A line for each key, since the last two lists are long.
  Strings lines;
  for (const auto& item : json.items())
    lines.push_back(fmt::format("  \"{}\": {}", item.key(), dump_json(item.value(), -1)));
  return "{\n" + join(lines, ",\n") + "\n}\n";
}

Channel parse_channel(std::string_view text, const std::string& name) {
  return read_json(text, read_channel, [&](const std::string& problem) {
    return Error(Fault::BadData, "bad-channel", fmt::format("{} is not a channel file: {}", name, problem),
                 "check the address; a channel file has a name such as paint-win32-x64-rocm6.json");
  });
}

}  // namespace zludapack::bundle
