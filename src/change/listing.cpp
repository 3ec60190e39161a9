#include "change/listing.hpp"

#include <fmt/format.h>

namespace zludapack {
namespace {

constexpr std::string_view kListingHeader = "zludapack listing 1";
constexpr std::array kPathLists{std::pair{"left", &Listing::left}, std::pair{"arrived", &Listing::arrived},
                                std::pair{"folder", &Listing::folders}};
constexpr std::array kFileLists{std::pair{"old", &Listing::old_files}, std::pair{"other", &Listing::other_files},
                                std::pair{"new", &Listing::new_files}};

std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

template <typename Value>
Value understood(const std::optional<Value>& value) {
  if (!value) throw bad_archive("a line in it is damaged");
  return *value;
}

KnownFile parse_file(std::string_view line) {
  const uint64_t size = understood(parse_number(take_until(' ', line)));
  const uint64_t modified = understood(parse_number(take_until(' ', line)));
  const auto sha256 = Digest::parse(take_until(' ', line));
  return {RelPath(std::string(line)), size, modified, sha256};
}

}  // namespace

std::string format_listing(const Listing& listing) {
  std::string text = std::string(kListingHeader) + "\n";
  for (const auto& [word, list] : kPathLists) {
    for (const auto& path : listing.*list) text += fmt::format("{} {}\n", word, path.str());
  }
  for (const auto& [word, list] : kFileLists) {
    for (const auto& [path, size, modified, sha256] : listing.*list)
      text += fmt::format("{} {} {} {} {}\n", word, size, modified, sha256 ? sha256->hex() : "-", path.str());
  }
  for (const auto& name : listing.packages.names) text += fmt::format("package {}\n", name);
  for (const auto& record : listing.packages.records) text += fmt::format("record {}\n", record.hex());
  for (const auto& record : listing.old_records) text += fmt::format("old-record {}\n", record.hex());
  return text;
}

Listing parse_listing(std::string_view text) {
  if (take_until('\n', text) != kListingHeader) throw bad_archive("it is no listing of format 1");
  Listing listing;
  while (!text.empty()) {
    std::string_view line = take_until('\n', text);
    const std::string_view first = take_until(' ', line);
    for (const auto& [word, list] : kPathLists) {
      if (first == word) (listing.*list).emplace_back(std::string(line));
    }
    for (const auto& [word, list] : kFileLists) {
      if (first == word) (listing.*list).push_back(parse_file(line));
    }
    if (first == "package") listing.packages.names.emplace(line);
    if (first == "record") listing.packages.records.insert(understood(Digest::parse(line)));
    if (first == "old-record") listing.old_records.insert(understood(Digest::parse(line)));
  }
  return listing;
}

}  // namespace zludapack
