#pragma once

#include "fetch/cache.hpp"
#include "fetch/http.hpp"
#include "fetch/trust.hpp"

namespace zludapack::fetch {

/// A file that has been verified.
struct Fetched {
  Bytes bytes;
  Path path;  ///< in the cache; empty if the settings kept the file out of it
  Digest sha256;
  TrustKind trust = TrustKind::Pin;
};

struct WebPage {
  std::string url;  ///< where its redirects ended
  std::string text;
};

/// Gets files, through the cache. Several threads may use one.
class Fetcher {
 public:
  Fetcher(Disk& disk, FetchSettings settings, Reporter& reporter)
      : disk_(disk), settings_(std::move(settings)), cache_(settings_.cache_folder), reporter_(reporter) {}

  /// From the cache, or else downloaded into it. Either way the file is hashed once.
  Fetched fetch_file(const Download& download, const Onlooker& onlooker = {}) const;
  Bytes fetch(const Download& download) const { return fetch_file(download).bytes; }
  /// Whatever the server has now, unverified and past the cache. For pinning.
  Bytes fetch_fresh(const Download& download) const;
  /// How much `fetch` would still have to download, found without doing so. Nothing if no one tells the size.
  /// Throws if nothing vouches for the file.
  std::optional<uint64_t> bytes_to_fetch(const Download& download) const;
  /// A small text such as a package index, or nothing if the server answers 404. Offline, the last answer.
  std::optional<WebPage> read_page(const std::string& url) const;
  /// Likewise, for a text that is no web page, and of which an old answer would mislead.
  std::optional<WebPage> read_current_page(const std::string& url) const;

  /// A part of a file, which the caller has to verify. Returns false if the server does not send parts.
  bool read_range(const Download& download, ByteSpan range, Sink& sink) const;

  const Cache& cache() const { return cache_; }
  const FetchSettings& settings() const { return settings_; }
  Disk& disk() const { return disk_; }
  Reporter& reporter() const { return reporter_; }
  Fetcher reporting_to(Reporter& reporter) const { return {disk_, settings_, reporter}; }

 private:
  Disk& disk_;
  FetchSettings settings_;
  Cache cache_;
  Reporter& reporter_;
};

// What publishers say about their files: index pages, and the answers of GitHub's API.

/// For a download that has no pin and may ask GitHub, adds the hash and size of its asset. Others stay as they are.
Download with_hash_from_github(Download download, const Fetcher& fetcher);

}  // namespace zludapack::fetch
