#include "pe/resources.hpp"

#include <map>

#include "error/error.hpp"
#include "pe/image.hpp"

namespace zludapack::pe {
namespace {

constexpr uint64_t kEnglish = 0x409;
constexpr uint64_t kLeadsToTable = 0x80000000;

uint64_t rounded_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

std::string padded(std::string bytes, uint64_t unit) {
  bytes.resize(rounded_up(bytes.size(), unit));
  return bytes;
}

std::string words(std::initializer_list<uint64_t> values, size_t width) {
  std::string bytes;
  for (const uint64_t value : values) bytes += to_little_endian(value, width);
  return bytes;
}

/// With its closing zero.
std::string utf16(const std::string& text) {
  std::string bytes;
  for (const wchar_t letter : widen(text)) {
    const auto code = static_cast<uint64_t>(letter);
    bytes += code > 0xffff ? words({0xd7c0 + (code >> 10U), 0xdc00 + (code & 0x3ffU)}, 2) : words({code}, 2);
  }
  return bytes + words({0}, 2);
}

/// A node of VS_VERSIONINFO. The size of a text counts in characters.
std::string version_node(const std::string& key, const std::string& value, bool is_text, const std::string& children) {
  const std::string head = padded(words({0, value.size() / (is_text ? 2 : 1), is_text ? 1U : 0U}, 2) + utf16(key), 4);
  std::string node = head + (children.empty() ? value : padded(value, 4) + children);
  return padded(node.replace(0, 2, words({node.size()}, 2)), 4);
}

/// Three levels of tables, by type, number and language; then an entry for each resource; then their bytes.
std::string resource_section(const std::vector<Resource>& resources, uint64_t address) {
  std::map<ResourceType, std::map<uint32_t, const std::string*>> sorted;
  for (const auto& [type, number, bytes] : resources) sorted[type][number] = &bytes;
  const auto table_head = [](uint64_t entries) { return words({0, 0, 0}, 4) + words({0, entries}, 2); };
  const uint64_t numbers_at = 16 + (8 * sorted.size());
  const uint64_t languages_at = numbers_at + (16 * sorted.size()) + (8 * resources.size());
  const uint64_t entries_at = languages_at + (24 * resources.size());
  const uint64_t data_at = entries_at + (16 * resources.size());
  std::string types = table_head(sorted.size());
  std::string numbers;
  std::string languages;
  std::string entries;
  std::string data;
  for (const auto& [type, of_type] : sorted) {
    types += words({static_cast<uint64_t>(type), kLeadsToTable + numbers_at + numbers.size()}, 4);
    numbers += table_head(of_type.size());
    for (const auto& [number, bytes] : of_type) {
      numbers += words({number, kLeadsToTable + languages_at + languages.size()}, 4);
      languages += table_head(1) + words({kEnglish, entries_at + entries.size()}, 4);
      entries += words({address + data_at + data.size(), bytes->size(), 0, 0}, 4);
      data += padded(*bytes, 8);
    }
  }
  return types + numbers + languages + entries + data;
}

}  // namespace

std::vector<Resource> icon_resources(std::string_view ico) {
  const auto number = [&](size_t at, size_t width) { return from_little_endian(ico.substr(at, width)); };
  const uint64_t count = ico.size() > 6 && number(0, 4) == 0x10000 ? number(4, 2) : 0;
  if (count == 0 || ico.size() < 6 + (16 * count)) throw bad_archive("it is no .ico file");
  std::vector<Resource> resources;
  std::string group(ico.substr(0, 6));
  for (uint32_t id = 1; id <= count; ++id) {
    const size_t row = 6 + (size_t{16} * (id - 1));
    if (number(row + 12, 4) + number(row + 8, 4) > ico.size()) throw bad_archive("it is cut off");
    resources.push_back({ResourceType::Icon, id, std::string(ico.substr(number(row + 12, 4), number(row + 8, 4)))});
    group += std::string(ico.substr(row, 12)) + words({id}, 2);
  }
  resources.push_back({ResourceType::IconGroup, 1, group});
  return resources;
}

Resource version_resource(const std::string& title, const std::string& version) {
  const Version numbers(version);
  const auto part = [&](size_t at) { return static_cast<uint64_t>(std::min(numbers[at], 0xffff)); };
  const std::string stamp = words({part(1), part(0), part(3), part(2)}, 2);
  // VS_FIXEDFILEINFO, for an application on Windows NT.
  const std::string fixed = words({0xfeef04bd, 0x10000}, 4) + stamp + stamp + words({0, 0, 0x40004, 1, 0, 0, 0}, 4);
  std::string texts;
  for (const auto& [key, text] : {std::pair("FileDescription", title + " Setup"),
                                  {"FileVersion", version},
                                  {"ProductName", title},
                                  {"ProductVersion", version}})
    texts += version_node(key, utf16(text), true, "");
  const std::string children =
      version_node("StringFileInfo", "", true, version_node("040904B0", "", true, texts)) +
      version_node("VarFileInfo", "", true, version_node("Translation", words({kEnglish, 1200}, 2), false, ""));
  return {ResourceType::VersionInfo, 1, version_node("VS_VERSION_INFO", fixed, false, children)};
}

std::string with_resources(std::string program, const std::vector<Resource>& resources) {
  read_pe(*bytes_of(program));
  const auto get = [&](size_t at, size_t width = 4) { return from_little_endian(program.substr(at, width)); };
  const auto set = [&](size_t at, const std::string& bytes) { program.replace(at, bytes.size(), bytes); };
  const size_t header = get(0x3c);
  const size_t optional_header = header + 24;
  const size_t directories = optional_header + 112;
  const uint64_t sections = get(header + 6, 2);
  const size_t new_row = optional_header + get(header + 20, 2) + (40 * sections);
  if (new_row + 40 > std::min<uint64_t>(get(optional_header + 60), program.size()))
    throw bad_archive("its header has no space for another section");

  if (const uint64_t signature = get(directories + 32); signature > new_row)
    program.resize(std::min(signature, program.size()));
  const uint64_t file_unit = std::max<uint64_t>(get(optional_header + 36), 1);
  const uint64_t memory_unit = std::max<uint64_t>(get(optional_header + 32), 1);
  const uint64_t address = rounded_up(get(optional_header + 56), memory_unit);
  const std::string section = resource_section(resources, address);
  const std::string stored = padded(section, file_unit);
  program = padded(std::move(program), file_unit);
  // Initialised data, for reading.
  set(new_row,
      padded(".rsrc2", 8) + words({section.size(), address, stored.size(), program.size(), 0, 0, 0, 0x40000040}, 4));
  set(header + 6, words({sections + 1}, 2));
  set(optional_header + 56, words({address + rounded_up(section.size(), memory_unit)}, 4));
  set(optional_header + 64, words({0}, 4));  // the checksum, which only drivers need
  set(directories + 16, words({address, section.size()}, 4));
  set(directories + 32, words({0, 0}, 4));
  return program + stored;
}

}  // namespace zludapack::pe
