#include "fetch/fetcher.hpp"

#include <fmt/format.h>

#include <utility>

#include "fetch/receiver.hpp"
#include "util/json.hpp"
#include "util/url.hpp"

namespace zludapack::fetch {
namespace {

/// The way of one file into the cache and out of it.
class CachedDownload {
 public:
  CachedDownload(Download download, const Cache& cache, Disk& disk, const FetchSettings& settings, Reporter& reporter)
      : download_(std::move(download)),
        trust_(require_trust(download_)),
        receiver_(download_, trust_.sha256, Resource::CheckedFile, settings, reporter),
        key_(trust_.sha256.value_or(sha256_of(subject()))),
        cache_(cache),
        disk_(disk),
        fills_cache_(settings.fill_cache),
        reporter_(reporter) {}

  Fetched fetch(const Onlooker& onlooker) {
    if (auto fetched = naming_antivirus([&] { return from_cache(onlooker); })) return *fetched;
    warn_of_loss();
    if (receiver_.is_out_of_reach())
      throw receiver_.error_for({"it is not in the cache, and --offline is set", false, "leave out --offline"});
    // A signature can only be checked on a file.
    if (!fills_cache_ && trust_.sha256) return receive_verified(Partial(disk_));
    const auto lock = cache_.lock(disk_, key_, reporter_);
    return naming_antivirus([&] {
      // Another run may have completed it while this one waited.
      const auto fetched = from_cache(onlooker);
      return fetched ? *fetched : into_cache(onlooker);
    });
  }

  std::optional<uint64_t> bytes_to_fetch() const {
    if (const auto digest = known_hash(); digest && is_file(cache_.file_of(*digest))) return 0;
    const auto size = download_.size ? download_.size : receiver_.ask_size();
    if (!size) return std::nullopt;
    const uint64_t started = inspect(cache_.part_of(key_)).size;
    return started <= *size ? *size - started : *size;
  }

 private:
  /// Under this the cache notes the hash of each file that it takes in.
  std::string subject() const {
    return trust_.sha256 ? Cache::subject_of(*trust_.sha256)
                         : fmt::format("file {}, by {}", download_.url, trust_.proof);
  }

  std::optional<Digest> known_hash() const {
    return trust_.sha256 ? trust_.sha256 : Digest::parse(cache_.recall(subject()).value_or(""));
  }

  std::optional<Fetched> from_cache(const Onlooker& onlooker) {
    const auto digest = known_hash();
    const Path path = cache_.file_of(digest.value_or(key_));
    const FileInfo info = inspect(path);
    if (!digest || info.kind != FileKind::File || info.modified == damaged_as_of_) return std::nullopt;
    const Bytes bytes = open_file(path);
    onlooker.grown(download_, path, bytes->size(), bytes->size());
    Sha256 hash;
    hash_with_progress(bytes, hash, download_.label, reporter_);
    if (hash.finish() != digest) {
      damaged_as_of_ = info.modified;
      onlooker.lost();
      return std::nullopt;
    }
    reporter_.note(fmt::format("Verified {} from the cache, by {}", download_.label, trust_.proof));
    return Fetched{bytes, path, *digest, trust_.kind};
  }

  Fetched into_cache(const Onlooker& onlooker) const {
    Fetched fetched = receive_verified(Partial(disk_, cache_.part_of(key_), download_.label, reporter_, onlooker));
    fetched.path = cache_.file_of(fetched.sha256);
    // No sync: an entry that a power cut damages fails its hash, and is fetched again.
    disk_.replace(cache_.part_of(key_), fetched.path);
    cache_.remember(disk_, subject(), fetched.sha256.hex());
    return fetched;
  }

  Fetched receive_verified(Partial partial) const {
    for (bool may_start_over = true;; may_start_over = false) {
      Bytes bytes = receiver_.fill(partial);
      const Digest found = partial.finish_hash();
      try {
        trust_.check(public_url(receiver_.url()), found, partial.path());
        reporter_.note(fmt::format("Downloaded and verified {} ({}), by {}", download_.label,
                                   format_size(bytes->size()), trust_.proof));
        return {bytes, {}, found, trust_.kind};
      } catch (const Error& error) {
        if (error.fault() != Fault::BadData) throw;
        // The start may be of an older file or damaged on disk, or the end cut off. One try from zero settles it.
        const bool may_be_ours = partial.is_in_doubt && may_start_over;
        bytes.reset();
        partial.discard();
        if (!may_be_ours) throw;
      }
    }
  }

  Fix allow_in_antivirus() const {
    return fmt::format("allow the file in your antivirus (Windows Security > Protection history), or exclude {} there",
                       cache_.folder().display());
  }

  void warn_of_loss() const {
    if (damaged_as_of_) {
      reporter_.warn(fmt::format("the cached copy of {} is damaged", download_.label));
    } else if (cache_.recall(subject()) && !is_file(cache_.file_of(known_hash().value_or(key_)))) {
      reporter_.warn(fmt::format("{} is gone from the cache; an antivirus may have removed it", download_.label),
                     allow_in_antivirus());
    }
  }

  /// Windows has errors for a file that an antivirus blocks, but one that it has removed is simply not found.
  template <typename Work>
  std::invoke_result_t<Work> naming_antivirus(const Work& work) const {
    try {
      return work();
    } catch (const OsError& error) {
      if (error.cause() != OsCause::Antivirus && error.cause() != OsCause::NotFound) throw;
      throw Error(Fault::System, "antivirus",
                  fmt::format("an antivirus {} {} in the cache: {}",
                              error.cause() == OsCause::Antivirus ? "has blocked" : "has probably removed",
                              download_.label, error.what()),
                  allow_in_antivirus().then("try again"));
    }
  }

  Download download_;
  Trust trust_;
  Receiver receiver_;
  /// Names the lock and the unfinished file.
  Digest key_;
  const Cache& cache_;
  Disk& disk_;
  bool fills_cache_;
  Reporter& reporter_;
  /// When the entry that failed its hash was written, so that it is not hashed a second time.
  std::optional<uint64_t> damaged_as_of_;
};

Download at_second_url(Download download) {
  download.url = download.second_url;
  return download;
}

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

Fetched Fetcher::fetch_file(const Download& download, const Onlooker& onlooker) const {
  try {
    return CachedDownload(with_hash_from_github(download, *this), cache_, disk_, settings_, reporter_).fetch(onlooker);
  } catch (const Error& error) {
    if (error.fault() != Fault::Network || download.second_url.empty() || settings_.offline) throw;
    reporter_.note(fmt::format("{} does not answer; trying {}", url_host(download.url), url_host(download.second_url)));
    try {
      return CachedDownload(at_second_url(download), cache_, disk_, settings_, reporter_).fetch(onlooker);
    } catch (const Error& second) {
      if (second.fault() != Fault::Network) throw;
    }
    throw;
  }
}

std::optional<uint64_t> Fetcher::bytes_to_fetch(const Download& download) const {
  const auto size =
      CachedDownload(with_hash_from_github(download, *this), cache_, disk_, settings_, reporter_).bytes_to_fetch();
  if (size || download.second_url.empty()) return size;
  return CachedDownload(at_second_url(download), cache_, disk_, settings_, reporter_).bytes_to_fetch();
}

Bytes Fetcher::fetch_fresh(const Download& download) const {
  Partial partial(disk_);
  const Resource resource = download.sha256 ? Resource::CheckedFile : Resource::UncheckedFile;
  return Receiver(download, download.sha256, resource, settings_, reporter_).fill(partial);
}

bool Fetcher::read_range(const Download& download, ByteSpan range, Sink& sink) const {
  return Receiver(download, download.sha256, Resource::CheckedFile, settings_, reporter_).read_range(range, sink);
}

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

}  // namespace zludapack::fetch
