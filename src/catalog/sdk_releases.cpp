#include "catalog/sdk_releases.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "util/url.hpp"

namespace zludapack {
namespace {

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
                     .room = static_cast<uint64_t>(own_or_shared("room").number(1, 1024 * kGiB)),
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

}  // namespace zludapack
