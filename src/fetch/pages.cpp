#include "fetch/pages.hpp"

#include <fmt/format.h>

#include "fetch/receiver.hpp"
#include "util/json.hpp"
#include "util/url.hpp"

namespace zludapack {
namespace {

constexpr uint64_t kMaxPageSize = 16 * kMiB;

// A page's note is the URL where it was found, a line break, and its text. After a 404 it is empty.
std::string subject_of_page(const std::string& url) { return "page " + url; }

std::optional<WebPage> page_in(const std::string& note) {
  const size_t end = note.find('\n');
  return end == std::string::npos ? std::nullopt : std::optional(WebPage{note.substr(0, end), note.substr(end + 1)});
}

/// GitHub has a host for its API. Any other server of its make has the API under /api/v3.
std::optional<std::string> release_page_of(const std::string& asset) {
  const std::string url = public_url(asset);
  const Strings parts = split(url, '/');  // scheme, host, owner, repository, "releases", "download", tag, file
  if (parts.size() != 8 || parts[4] != "releases" || parts[5] != "download") return std::nullopt;
  const std::string api = url_host(url) == "github.com" ? "https://api.github.com" : url_join(url, "/api/v3");
  return fmt::format("{}/repos/{}/{}/releases/tags/{}", api, parts[2], parts[3], parts[6]);
}

/// The download with what the page says of it, or nothing if the page does not list it.
std::optional<Download> as_listed(Download download, const std::optional<WebPage>& page) {
  if (!page) return std::nullopt;
  const auto read = [&](const Json& release) -> std::optional<Download> {
    for (const Json& asset : release.at("assets")) {
      if (asset.at("name").get<std::string>() != url_file_name(download.url)) continue;
      // Assets from before June 2025 have none.
      const Json digest = asset.value("digest", Json());
      if (const auto sha256 = Digest::parse(digest.is_string() ? digest.get<std::string>() : ""))
        download.published = {*sha256, page->url};
      download.size = asset.at("size").get<uint64_t>();
      return download;
    }
    return std::nullopt;
  };
  return read_json(page->text, read, [&](const std::string& /*problem*/) {
    return Error(Fault::Network, "network", public_url(page->url) + " did not answer with a list of files",
                 "sign in to your network if it asks you to, and try again");
  });
}

Download download_of_page(const std::string& url) {
  return {.label = public_url(url), .url = url, .limit = kMaxPageSize, .flag = ""};
}

/// Returns its note.
std::string receive_page(const Receiver& receiver, const std::string& url, Disk& disk, const Fix& way_round) {
  Partial partial(disk);
  auto [failure, status, route] = receiver.try_to_fill(partial);
  if (failure && status != 404) {
    if (failure->fix.empty()) failure->fix = way_round;
    throw receiver.error_for(*failure);
  }
  const std::string end = route.empty() ? url : route.back();
  if (hides_unsafe_hop(route)) {
    throw receiver.error_for({"it leads to HTTPS only through plain HTTP, where anyone could change the way", false,
                              "give the address that starts with https"});
  }
  return failure ? "" : end + "\n" + decode_text(partial.bytes()->read(0, kMaxPageSize));
}

}  // namespace

std::optional<WebPage> Fetcher::read_page(const std::string& url) const {
  const Download download = download_of_page(url);
  const Receiver receiver(download, std::nullopt, Resource::Page, settings_, reporter_);
  const auto remembered = cache_.recall(subject_of_page(url));
  if (receiver.is_out_of_reach() && remembered) return page_in(*remembered);
  const std::string note =
      receive_page(receiver, url, disk_, remembered ? to_pass("to use its last answer, pass", {"--offline"}) : Fix());
  if (settings_.fill_cache && note != remembered) cache_.remember(disk_, subject_of_page(url), note);
  return page_in(note);
}

std::optional<WebPage> Fetcher::read_current_page(const std::string& url) const {
  const Download download = download_of_page(url);
  return page_in(receive_page({download, std::nullopt, Resource::Text, settings_, reporter_}, url, disk_, {}));
}

Download with_hash_from_github(Download download, const Fetcher& fetcher) {
  if (download.sha256 || !download.ask_github) return download;
  const auto url = release_page_of(download.url);
  download.ask_github = url.has_value();
  if (!url) return download;
  // The API answers only 60 calls an hour, so it is not asked about a file that is here already.
  std::optional<Download> known;
  try_to([&] { known = as_listed(download, page_in(fetcher.cache().recall(subject_of_page(*url)).value_or(""))); });
  if (known && known->published && is_file(fetcher.cache().file_of(known->published->sha256))) return *known;
  try {
    if (const auto listed = as_listed(download, fetcher.read_page(*url))) return *listed;
  } catch (const Error& error) {
    if (error.fault() != Fault::Network) throw;
    throw error.within("cannot learn the hash of " + download.label).with_fix(error.fix().or_else(by_hand(download)));
  }
  throw Error(Fault::Network, "network", fmt::format("GitHub does not list {}", public_url(download.url)),
              "its publisher has removed or renamed it; look for it on the page of that release");
}

}  // namespace zludapack
