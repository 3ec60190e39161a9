#include "fetch/fetcher.hpp"

#include <fmt/format.h>

#include <utility>

#include "fetch/pages.hpp"
#include "fetch/receiver.hpp"
#include "util/url.hpp"

namespace zludapack {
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

  Fetched fetch() {
    if (auto fetched = naming_antivirus([&] { return from_cache(); })) return *fetched;
    warn_of_loss();
    if (receiver_.is_out_of_reach())
      throw receiver_.error_for({"it is not in the cache, and --offline is set", false, "leave out --offline"});
    // A signature can only be checked on a file.
    if (!fills_cache_ && trust_.sha256) return receive_verified(Partial(disk_));
    const auto lock = cache_.lock(disk_, key_, reporter_);
    return naming_antivirus([&] {
      // Another run may have completed it while this one waited.
      const auto fetched = from_cache();
      return fetched ? *fetched : into_cache();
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

  std::optional<Fetched> from_cache() {
    const auto digest = known_hash();
    const Path path = cache_.file_of(digest.value_or(key_));
    const FileInfo info = inspect(path);
    if (!digest || info.kind != FileKind::File || info.modified == damaged_as_of_) return std::nullopt;
    const Bytes bytes = open_file(path);
    Sha256 hash;
    hash_with_progress(bytes, hash, download_.label, reporter_);
    if (hash.finish() != digest) {
      damaged_as_of_ = info.modified;
      return std::nullopt;
    }
    reporter_.note(fmt::format("Verified {} from the cache, by {}", download_.label, trust_.proof));
    return Fetched{bytes, path, *digest, trust_.kind};
  }

  Fetched into_cache() const {
    Fetched fetched = receive_verified(Partial(disk_, cache_.part_of(key_), download_.label, reporter_));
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

}  // namespace

Fetched Fetcher::fetch_file(const Download& download) const {
  try {
    return CachedDownload(with_hash_from_github(download, *this), cache_, disk_, settings_, reporter_).fetch();
  } catch (const Error& error) {
    if (error.fault() != Fault::Network || download.second_url.empty() || settings_.offline) throw;
    reporter_.note(fmt::format("{} does not answer; trying {}", url_host(download.url), url_host(download.second_url)));
    try {
      return CachedDownload(at_second_url(download), cache_, disk_, settings_, reporter_).fetch();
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

}  // namespace zludapack
