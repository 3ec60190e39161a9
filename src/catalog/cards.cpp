#include "catalog/cards.hpp"

#include "util/url.hpp"

namespace zludapack {
namespace {

std::string read_target(const TomlValue& value) {
  std::string gfx = lower(value.text());
  if (!matches_glob("gfx???*", gfx) || !is_word(gfx, "")) value.fail("must name a target, such as \"gfx1032\"");
  return gfx;
}

Strings read_sdk_versions(const TomlValue& list) {
  for (const auto& item : list.items()) {
    if (!is_version(item.text(), 2)) item.fail("must hold versions such as \"6.4\"");
  }
  if (list.items().empty()) list.fail("must have a value");
  return list.texts();
}

CardModel read_card(const TomlValue& table) {
  table.allow_keys({"gfx", "pci", "hip", "newest_torch"});
  CardModel model{.gfx = read_target(table.at("gfx")), .hip = read_sdk_versions(table.at("hip"))};
  for (const auto& item : table.items_at("pci")) {
    const std::string& id = model.pci_ids.emplace_back(lower(item.text()));
    if (id.size() != 4 || !trim(id, "0123456789abcdef").empty()) item.fail("must hold device ids such as \"73ff\"");
  }
  if (const auto torch = table.find("newest_torch")) {
    if (!is_version(torch->text(), 3)) torch->fail("must be a full version, such as \"2.3.1\"");
    model.newest_torch = Version(torch->text());
  }
  return model;
}

KernelPackSource read_pack(const TomlValue& table) {
  table.allow_keys({"gfx", "hip", "url", "sha256", "size", "hash_source"});
  KernelPackSource pack{.hip = read_sdk_versions(table.at("hip")), .url = trim(table.at("url").text())};
  for (const auto& item : table.at("gfx").items()) pack.gfx.push_back(read_target(item));
  if (!is_url(pack.url) || printable(pack.url) != pack.url || !is_bare_name(url_file_name(pack.url)))
    table.at("url").fail("must start with https://, http:// or file:, and end in a file's name");
  if (const auto digest = table.find("sha256")) {
    pack.sha256 = Digest::parse(digest->text());
    if (!pack.sha256) digest->fail("must be a SHA-256 of 64 hex digits");
  }
  if (const auto size = table.find("size")) pack.size = size->number(1, INT64_MAX);
  return pack;
}

/// Without the archive's extension, and the " (1)" that a browser adds to a second download.
std::string pack_name(std::string_view file_name) {
  std::string name = lower(file_name);
  for (const std::string_view extension : {".7z", ".zip"}) {
    if (name.ends_with(extension)) name.resize(name.size() - extension.size());
  }
  if (matches_glob("*(?)", name)) name.resize(name.size() - 3);
  return trim(name, " .");
}

}  // namespace

std::vector<CardModel> read_cards(const std::vector<TomlValue>& manifests) {
  std::vector<CardModel> models;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("card")) models.push_back(read_card(table));
  }
  return models;
}

std::vector<KernelPackSource> read_kernels(const std::vector<TomlValue>& manifests) {
  std::vector<KernelPackSource> packs;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("kernels")) packs.push_back(read_pack(table));
  }
  return packs;
}

const KernelPackSource* find_kernels(const std::vector<KernelPackSource>& packs, std::string_view gfx,
                                     const Version& sdk) {
  const auto pack =
      std::ranges::find_if(packs, [&](const KernelPackSource& p) { return has_name(p.gfx, gfx) && p.is_for(sdk); });
  return pack == packs.end() ? nullptr : &*pack;
}

const KernelPackSource* recognise_kernels(const std::vector<KernelPackSource>& packs, std::string_view name,
                                          const std::optional<Digest>& sha256) {
  auto pack = sha256 ? std::ranges::find(packs, sha256, &KernelPackSource::sha256) : packs.end();
  if (pack == packs.end()) {
    pack = std::ranges::find_if(packs, [&](const KernelPackSource& known) {
      const bool is_other_file = sha256 && known.sha256;
      return !is_other_file && pack_name(url_file_name(known.url)) == pack_name(name);
    });
  }
  return pack == packs.end() ? nullptr : &*pack;
}

}  // namespace zludapack
