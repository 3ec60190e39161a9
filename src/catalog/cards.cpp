#include "catalog/cards.hpp"

#include <fmt/format.h>

#include "util/url.hpp"

namespace zludapack::catalog {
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

hip::CardModel read_card(const TomlValue& table) {
  table.allow_keys({"gfx", "pci", "hip", "newest_torch", "best_torch"});
  hip::CardModel model{.gfx = read_target(table.at("gfx")), .hip = read_sdk_versions(table.at("hip"))};
  for (const auto& item : table.items_at("pci")) {
    const std::string& id = model.pci_ids.emplace_back(lower(item.text()));
    if (id.size() != 4 || !trim(id, "0123456789abcdef").empty()) item.fail("must hold device ids such as \"73ff\"");
  }
  for (const auto& [key, version] :
       {std::pair("newest_torch", &model.newest_torch), {"best_torch", &model.best_torch}}) {
    *version = Version(table.text_at(key));
    if (table.find(key) && !is_version(table.text_at(key), 3))
      table.at(key).fail("must be a full version, such as \"2.3.1\"");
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

std::string read_link(const TomlValue& value) {
  std::string url = trim(value.text());
  if (!is_url(url) || printable(url) != url) value.fail("must start with https://, http:// or file:");
  return url;
}

/// `shared` is the embedded entry that holds what AMD's installers have in common.
SdkRelease read_release(const TomlValue& table, const TomlValue& shared) {
  table.allow_keys({"version", "url", "sha256", "hash_source", "signer", "size", "rough_size", "room", "terms", "page",
                    "referer", "targets"});
  const auto own_or_shared = [&](const char* key) { return table.find(key) ? table.at(key) : shared.at(key); };
  if (!is_version(table.at("version").text(), 2)) table.at("version").fail("must be a version such as \"6.4\"");
  SdkRelease release{.version = Version(table.at("version").text()),
                     .url = read_link(table.at("url")),
                     .signer = trim(table.text_at("signer")),
                     .disk_space = static_cast<uint64_t>(own_or_shared("room").number(1, 1024 * kGiB)),
                     .terms = read_link(own_or_shared("terms")),
                     .page = read_link(own_or_shared("page")),
                     .referer = read_link(own_or_shared("referer")),
                     .targets = table.texts_at("targets")};
  if (!is_bare_name(url_file_name(release.url))) table.at("url").fail("must end in a file's name");
  if (const auto digest = table.find("sha256")) {
    release.sha256 = Digest::parse(digest->text());
    if (!release.sha256) digest->fail("must be a SHA-256 of 64 hex digits");
  }
  if (release.sha256.has_value() != release.signer.empty()) {
    table.fail("must have either sha256 or signer", "give the hash if you know it, and else the signer");
  }
  if (const auto size = table.find("rough_size")) release.rough_size = size->number(1, 1024 * kGiB);
  if (const auto size = table.find("size")) release.size = release.rough_size = size->number(1, 1024 * kGiB);
  return release;
}

}  // namespace

std::vector<hip::CardModel> read_cards(const std::vector<TomlValue>& manifests) {
  std::vector<hip::CardModel> models;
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

std::vector<SdkRelease> read_sdk_releases(const std::vector<TomlValue>& manifests) {
  std::optional<TomlValue> shared;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("sdk")) shared = table;
  }
  std::vector<SdkRelease> releases;
  for (const auto& manifest : manifests) {
    std::vector<Version> versions;
    for (const auto& table : manifest.items_at("sdk")) {
      SdkRelease release = read_release(table, *shared);
      if (contains(versions, release.version)) table.fail("repeats " + release.label(), "remove one of the two");
      versions.push_back(release.version);
      const auto earlier = std::ranges::find(releases, release.version, &SdkRelease::version);
      if (earlier == releases.end()) {
        releases.push_back(std::move(release));
      } else if (earlier->targets.empty()) {
        earlier->targets = release.targets;
      }
    }
  }
  std::ranges::sort(releases, std::greater{}, &SdkRelease::version);
  return releases;
}

const SdkRelease& select_sdk_release(const std::vector<SdkRelease>& releases, const std::string& version) {
  Strings known;
  for (const auto& release : releases) {
    if (release.version.str() == version) return release;
    known.insert(known.begin(), release.version.str());
  }
  throw usage_error(fmt::format("the catalogue has no HIP SDK {}", version),
                    fmt::format("give one of {}, or the path of AMD's installer", join_some(known, known.size())));
}

}  // namespace zludapack::catalog
