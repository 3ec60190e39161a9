#pragma once

#include "files/file_set.hpp"
#include "platform/disk.hpp"
#include "util/hash.hpp"
#include "util/progress.hpp"

namespace zludapack {

/// A download under way, hashed as it comes.
class Partial {
 public:
  /// Kept only for this run.
  explicit Partial(Disk& disk) : disk_(disk) {}
  /// In a file that a later run can resume. Hashes what an earlier one left there.
  Partial(Disk& disk, const Path& path, const std::string& label, Reporter& reporter);

  const std::optional<Path>& path() const { return path_; }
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
  std::unique_ptr<OutputFile> file_;
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  std::unique_ptr<Sha256> hash_ = std::make_unique<Sha256>();
  uint64_t size_ = 0;
};

/// Feeds a file that may be of gigabytes to a hash, and shows how far that has got.
void hash_with_progress(const Bytes& bytes, Sha256& hash, const std::string& label, Reporter& reporter);

}  // namespace zludapack
