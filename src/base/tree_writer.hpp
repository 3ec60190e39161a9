#pragma once

#include <set>

#include "base/disk.hpp"
#include "base/ordered_work.hpp"

namespace zludapack {

/// Fills a new folder with files. Once this is destroyed, nothing is being written any more.
class TreeWriter {
 public:
  /// For `add`, the disk must be safe to use from several threads.
  TreeWriter(SafeDisk& disk, Path root, unsigned jobs);

  void add_folder(const RelPath& path);
  /// Reads now and writes on other threads, since making a file can take longer than decoding and hashing it.
  /// A write that failed is thrown by a later call.
  void add(const RelPath& path, uint64_t size, Source& source);
  /// Writes on the caller's thread. Several threads may call it at once.
  void write(const RelPath& path, const std::function<void(Sink&)>& fill);
  /// For a caller that is handed the bytes, and closes the file itself.
  std::unique_ptr<OutputFile> create(const RelPath& path) { return disk_.create(place_for(path)); }
  /// Returns once all files would survive a power cut.
  void finish();

 private:
  Path place_for(const RelPath& file);
  void submit_batch();

  SafeDisk& disk_;
  Path root_;
  std::recursive_mutex folders_mutex_;
  std::set<RelPath> folders_;
  std::vector<std::pair<Path, std::string>> batch_;
  uint64_t batch_size_ = 0;
  OrderedWork<void> small_files_;
  /// One thread, so that the pieces of a file are written in order.
  OrderedWork<void> pieces_{1};
};

}  // namespace zludapack
