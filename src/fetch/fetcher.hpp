#pragma once

#include "base/error.hpp"
#include "fetch/cache.hpp"
#include "fetch/http.hpp"

namespace zludapack {

struct FetchSettings {
  Path cache_folder;
  bool offline = false;
  bool fill_cache = true;
  std::string mirror;
  int retries = 4;
  HttpSettings http;
};

struct Download {
  std::string label;  ///< as in "Downloaded and verified <label>"
  std::string url;
  std::optional<Digest> sha256;
  std::optional<uint64_t> size;
  uint64_t limit = 256 * kMiB;
  std::string flag = "--from";  ///< how to pass the file after downloading it by hand
};

/// Gets files by their hash. Several threads may use one.
class Fetcher {
 public:
  Fetcher(Disk& disk, FetchSettings settings, Reporter& reporter)
      : disk_(disk), settings_(std::move(settings)), cache_(settings_.cache_folder), reporter_(reporter) {}

  /// The file, verified: from the cache, or else downloaded into it. The download must have a hash.
  Bytes fetch(const Download& download) const;
  /// Whatever the server has now, unverified and past the cache. For pinning.
  Bytes fetch_fresh(const Download& download) const;

  const Cache& cache() const { return cache_; }
  Fetcher reporting_to(Reporter& reporter) const { return {disk_, settings_, reporter}; }

 private:
  class Partial;
  std::string url_of(const Download& download) const;
  Bytes receive(const Download& download, Partial& partial) const;
  Bytes receive_verified(const Download& download, const Digest& expected, Partial& partial) const;

  Disk& disk_;
  FetchSettings settings_;
  Cache cache_;
  Reporter& reporter_;
};

Error hash_mismatch(const std::string& name, const Digest& expected, const Digest& found);
/// Throws unless the bytes have that hash.
void require_hash(const Bytes& bytes, const Digest& expected, const std::string& name);

}  // namespace zludapack
