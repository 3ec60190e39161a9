// Writing new files, so that nobody meets half of one.
#pragma once

#include <set>

#include "platform/disk.hpp"
#include "util/threads.hpp"

namespace zludapack::inline files {

inline constexpr std::string_view kSavedFolder = "saved-by-zludapack";

/// A hidden folder for unfinished files, inside one that several runs may write to. It goes with this object.
/// Making one also clears away those of runs that were killed, which are told by their free locks.
class WorkFolder {
 public:
  WorkFolder(Disk& disk, const Path& parent);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const Path& path() const { return path_; }
  /// Moves a finished file into the parent, in place of any of that name.
  void publish(const std::string& name);

 private:
  Disk& disk_;
  Path path_;
  std::unique_ptr<FileLock> lock_;
};

/// The file appears whole or not at all. What a kill leaves in its folder, the next call clears away.
void write_file(Disk& disk, const Path& path, const Bytes& bytes);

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
  /// Gives another file a second name here. Returns false if the drive will not.
  bool link(const RelPath& path, const Path& existing) { return disk_.link(existing, place_for(path)); }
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

}  // namespace zludapack::inline files
