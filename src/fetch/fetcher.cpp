#include "fetch/fetcher.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/interrupt.hpp"
#include "base/spool.hpp"
#include "base/url.hpp"
#include "base/user_paths.hpp"

namespace zludapack {
namespace {

Error network_error(const Download& download, const std::string& url, const HttpFailure& failure) {
  // A query can be a secret, and the address is of no use without it.
  const bool has_query = contains(download.url, '?');
  const std::string by_hand = fmt::format("download {}{} in a browser, and pass the file with {} {}",
                                          public_url(download.url), has_query ? " (with the part after its ?)" : "",
                                          download.flag, shell_word(url_file_name(download.url)));
  return {Fault::Network, "network", fmt::format("cannot download {}: {}", public_url(url), failure.reason),
          failure.advice.empty() ? by_hand : failure.advice + "; or " + by_hand};
}

bool is_web_page(const RandomAccess& bytes) {
  const std::string start = lower(trim(decode_text(bytes.read(0, 512))));
  return start.starts_with('<') && (has_text(start, "html") || has_text(start, "<head") || has_text(start, "<body"));
}

}  // namespace

/// A download under way: in a file that a later run can resume, or else only for this run.
class Fetcher::Partial {
 public:
  Partial(Disk& disk, std::optional<Path> path) : disk_(disk), path_(std::move(path)) {
    if (path_) size_ = inspect(*path_).size;
  }

  uint64_t size() const { return size_; }
  bool can_resume() const { return path_ && size_ > 0; }
  /// Whether a wrong hash could be our doing: it was resumed, or ended with no length to go by.
  bool is_in_doubt = false;
  bool may_start_over = true;

  void append(std::string_view bytes) {
    if (path_ && !file_) file_ = disk_.append(*path_);
    path_ ? file_->write(bytes) : spool_->append(bytes);
    size_ += bytes.size();
  }

  void discard() {
    file_.reset();
    if (path_) disk_.remove_file(*path_);
    spool_ = std::make_shared<Spool>();
    size_ = 0;
    is_in_doubt = false;
  }

  Bytes bytes() {
    if (file_) std::exchange(file_, nullptr)->close();
    return path_ ? open_file(*path_) : spool_;
  }

 private:
  Disk& disk_;
  std::optional<Path> path_;
  std::unique_ptr<OutputFile> file_;
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  uint64_t size_ = 0;
};

std::string Fetcher::url_of(const Download& download) const {
  if (settings_.mirror.empty() || !download.sha256) return download.url;
  const std::string mirror = is_url(settings_.mirror) ? settings_.mirror : file_url(typed_path(settings_.mirror));
  const size_t query = std::min(mirror.find('?'), mirror.size());
  return fmt::format("{}/{}/{}{}", trim(mirror.substr(0, query), "/"), download.sha256->hex(),
                     url_encode(url_file_name(download.url)), mirror.substr(query));
}

Bytes Fetcher::receive(const Download& download, Partial& partial) const {
  const std::string url = url_of(download);
  if (const auto path = url_local_path(url)) {
    if (!is_file(*path)) throw network_error(download, url, {"there is no such file"});
    partial.discard();
    const auto source = stream_of(open_file(*path));
    for (auto block = source->next(); !block.empty(); block = source->next()) partial.append(block);
    return partial.size() == 0 ? bytes_of("") : partial.bytes();
  }
  if (settings_.offline) {
    const bool is_cached = download.sha256 && is_file(cache_.file_of(*download.sha256));
    throw network_error(download, url,
                        {is_cached ? "--offline is set" : "it is not in the cache, and --offline is set",
                         false,
                         {},
                         "leave out --offline"});
  }

  std::optional<uint64_t> announced;
  const auto require_within_limit = [&](uint64_t size) {
    if (size <= std::max(download.limit, download.size.value_or(0))) return;
    partial.discard();
    throw network_error(download, url,
                        {fmt::format("the server sends more than the limit of {} MiB", download.limit / kMiB)});
  };
  HttpRequest request{url};
  request.begin = [&](uint64_t offset, std::optional<uint64_t> total) {
    if (offset == 0) partial.discard();
    announced = total;
    require_within_limit(total.value_or(0));
  };
  request.receive = [&](std::string_view bytes) {
    require_within_limit(partial.size() + bytes.size());
    partial.append(bytes);
    reporter_.progress("Downloading " + download.label, partial.size(), announced.value_or(download.size.value_or(0)));
  };

  // Each try starts from the first URL, because the signed one that it redirects to expires.
  uint64_t farthest = partial.size();
  for (int retries = 0;; ++retries) {
    // Without a hash, nothing would show that two halves belong to different files.
    if (!download.sha256) partial.discard();
    request.resume_from = partial.size();
    partial.is_in_doubt = partial.size() > 0;
    auto failure = http_get(request, settings_.http);
    if (!failure && is_web_page(*partial.bytes())) {
      partial.discard();
      failure = HttpFailure{
          "the server sent a web page, not the file", false, {}, "sign in to your network if it asks you to"};
    }
    // With no length announced, a broken connection looks like the end.
    if (!failure && !announced && !partial.is_in_doubt && partial.size() < download.size.value_or(0)) {
      failure = HttpFailure{"the download was cut off", true};
    }
    partial.is_in_doubt = partial.is_in_doubt || (!announced && !download.size);
    if (!failure) return partial.bytes();
    // A large file on a poor line may break any number of times, as long as it gets further.
    if (download.sha256 && partial.size() >= farthest + kMiB) retries = 0;
    farthest = std::max(farthest, partial.size());
    if (!failure->may_pass || retries >= settings_.retries) {
      if (failure->may_pass && failure->advice.empty() && partial.can_resume())
        failure->advice = "run the command again, and it goes on from where it stopped";
      throw network_error(download, url, *failure);
    }
    const auto wait = std::max<std::chrono::milliseconds>(std::chrono::milliseconds(500 << std::min(retries, 6)),
                                                          failure->retry_after);
    reporter_.warn(fmt::format("{}: {}; trying again in {:g} s", download.label, failure->reason,
                               static_cast<double>(wait.count()) / 1000));
    pause_for(wait);
  }
}

Bytes Fetcher::receive_verified(const Download& download, const Digest& expected, Partial& partial) const {
  for (;;) {
    Bytes bytes = receive(download, partial);
    const Digest found = sha256_of(*stream_of(bytes));
    if (found == expected) {
      reporter_.note(fmt::format("Downloaded and verified {} ({})", download.label, format_size(bytes->size())));
      return bytes;
    }
    // The start may be of an older file or damaged on disk, or the end cut off. One try from zero settles it.
    const bool may_be_ours = partial.is_in_doubt && std::exchange(partial.may_start_over, false);
    bytes.reset();
    partial.discard();
    if (!may_be_ours) throw hash_mismatch(public_url(url_of(download)), expected, found);
  }
}

Bytes Fetcher::fetch(const Download& download) const {
  const Digest digest = download.sha256.value();
  const auto from_cache = [&] {
    Bytes bytes = cache_.open(digest);
    if (bytes) reporter_.note(fmt::format("Verified {} from the cache", download.label));
    return bytes;
  };
  // In this order, since another run can complete the file at any moment.
  if (is_file(cache_.file_of(digest))) {
    if (Bytes bytes = from_cache()) return bytes;
    reporter_.warn(fmt::format("the cached copy of {} is damaged", download.label));
  }
  if (!settings_.fill_cache || (settings_.offline && !url_local_path(url_of(download)))) {
    Partial partial(disk_, std::nullopt);
    return receive_verified(download, digest, partial);
  }
  const auto lock = cache_.lock(disk_, digest, reporter_);
  if (Bytes bytes = from_cache()) return bytes;
  Partial partial(disk_, cache_.part_of(digest));
  Bytes bytes = receive_verified(download, digest, partial);
  // No sync: an entry that a power cut damages fails its hash, and is fetched again.
  disk_.replace(cache_.part_of(digest), cache_.file_of(digest));
  return bytes;
}

Bytes Fetcher::fetch_fresh(const Download& download) const {
  Partial partial(disk_, std::nullopt);
  return receive(download, partial);
}

Error hash_mismatch(const std::string& name, const Digest& expected, const Digest& found) {
  return {Fault::BadData, "hash-mismatch",
          fmt::format("{} is not the expected file: its SHA-256 is {}, and should be {}", name, found.hex(),
                      expected.hex()),
          "it was damaged or replaced, so it was not used; get it again, and if it still differs, ask its publisher"};
}

void require_hash(const Bytes& bytes, const Digest& expected, const std::string& name) {
  if (const Digest found = sha256_of(*stream_of(bytes)); found != expected) throw hash_mismatch(name, expected, found);
}

}  // namespace zludapack
