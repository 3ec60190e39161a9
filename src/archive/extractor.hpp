#pragma once

#include "base/disk.hpp"
#include "base/ordered_work.hpp"

namespace zludapack {

/// Writes streamed files on other threads, since making a file can take longer than decoding and hashing it.
/// A write that failed is thrown by a later call. Once this is destroyed, nothing is being written any more.
class Extractor {
 public:
  /// The disk must be safe to use from several threads.
  Extractor(Disk& disk, unsigned jobs) : disk_(disk), small_files_(jobs) {}

  /// The file's folder must exist.
  void add(const Path& path, uint64_t size, Source& source);
  void finish();

 private:
  void add_large(const Path& path, Source& source);
  void submit_batch();

  Disk& disk_;
  std::vector<std::pair<Path, std::string>> batch_;
  uint64_t batch_size_ = 0;
  OrderedWork<void> small_files_;
  /// One thread, so that the pieces of a file are written in order.
  OrderedWork<void> pieces_{1};
};

}  // namespace zludapack
