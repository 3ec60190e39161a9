// <cache>/v1/<sha256>        a download, which is hashed again each time that it is used
// <cache>/v1/<sha256>.part   the start of one; named by the hash of its URL while its own is not known
// <cache>/v1/<sha256>.lock   held while either is written
// <cache>/notes/<sha256>     a text that was learned about a URL or an entry, named by the hash of its subject
// <cache>/uv                 uv's own cache, of the apps' packages
#pragma once

#include "fetch/trust.hpp"
#include "files/file_set.hpp"
#include "platform/disk.hpp"
#include "util/progress.hpp"

namespace zludapack::fetch {

struct CacheEntry {
  Digest sha256;
  uint64_t size = 0;
  bool complete = true;
};

class Cache {
 public:
  explicit Cache(const Path& folder) : folder_(folder), files_(folder / "v1"), notes_(folder / "notes") {}

  const Path& folder() const { return folder_; }
  Path file_of(const Digest& digest) const { return files_ / digest.hex(); }
  Path part_of(const Digest& digest) const { return files_ / (digest.hex() + ".part"); }
  Path folder_of_uv() const { return folder_ / "uv"; }
  /// Null unless the entry is there and matches its hash.
  Bytes open(const Digest& digest) const;
  std::vector<CacheEntry> entries() const;

  /// Waits while another run writes the entry.
  std::unique_ptr<FileLock> lock(Disk& disk, const Digest& digest, Reporter& reporter) const;
  void store(Disk& disk, const Digest& digest, const Bytes& bytes) const;
  /// For an entry that has served its purpose, so that its absence is no loss to warn of.
  void forget(Disk& disk, const Digest& digest) const;
  /// Removes nothing but entries, notes and uv's cache, and no entry that is being written. Returns the entries that it
  /// removed.
  std::vector<CacheEntry> clear(Disk& disk) const;

  /// The subject of the note that an entry was taken in, by which its loss can be told.
  static std::string subject_of(const Digest& digest) { return "file " + digest.hex(); }
  void remember(Disk& disk, const std::string& subject, const std::string& text) const;
  std::optional<std::string> recall(const std::string& subject) const;

 private:
  Path lock_of(const Digest& digest) const { return files_ / (digest.hex() + ".lock"); }
  std::unique_ptr<FileLock> try_lock(Disk& disk, const Digest& digest) const;

  Path folder_;
  Path files_;
  Path notes_;
};

/// Is told how much of a file can be read, before anything has verified it.
struct Onlooker {
  std::function<void(const Download& source, const Path& file, uint64_t arrived, uint64_t size)> grown =
      [](const Download&, const Path&, uint64_t, uint64_t) {};
  /// Those bytes were wrong, and their file is about to be removed or replaced.
  std::function<void()> lost = [] {};
};

/// A download under way, hashed as it comes.
class Partial {
 public:
  /// Kept only for this run.
  explicit Partial(Disk& disk) : disk_(disk) {}
  /// In a file that a later run can resume. Hashes what an earlier one left there.
  Partial(Disk& disk, const Path& path, const std::string& label, Reporter& reporter, Onlooker onlooker);

  const std::optional<Path>& path() const { return path_; }
  const Onlooker& onlooker() const { return onlooker_; }
  uint64_t size() const { return size_; }
  /// Whether a failed check could be our doing: it was resumed, or ended with no length to go by.
  bool is_in_doubt = false;

  void append(std::string_view bytes);
  void discard();
  Bytes bytes();
  /// Only `discard` may follow.
  Digest finish_hash() { return hash_->finish(); }

 private:
  Disk& disk_;
  std::optional<Path> path_;
  Onlooker onlooker_;
  std::unique_ptr<OutputFile> file_;
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  std::unique_ptr<Sha256> hash_ = std::make_unique<Sha256>();
  uint64_t size_ = 0;
};

/// Feeds a file that may be of gigabytes to a hash, and shows how far that has got.
void hash_with_progress(const Bytes& bytes, Sha256& hash, const std::string& label, Reporter& reporter);

}  // namespace zludapack::fetch
