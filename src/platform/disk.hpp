#pragma once

#include <functional>
#include <vector>

#include "util/path.hpp"
#include "util/stream.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

class OutputFile : public Sink {
 public:
  /// Returns once the bytes would survive a power cut.
  virtual void sync() = 0;
  /// Reports the errors that the destructor would have to swallow.
  virtual void close() = 0;
};

/// An OS lock. It ends with this object or with the process, and takes its file away with it.
class FileLock : public Interface {};

inline constexpr uint64_t kSmallestLinkedFile = kMiB;

/// The changes to the disk that destroy nothing. Code that works among the user's files is given no more than this.
class SafeDisk : public Interface {
 public:
  /// Fails if the path exists.
  virtual std::unique_ptr<OutputFile> create(const Path& path) = 0;
  /// Fails if `to` exists, and never copies.
  virtual void rename(const Path& from, const Path& to) = 0;
  /// A hard link, to a file of at least `kSmallestLinkedFile`. Returns false if none can be made, for whatever reason.
  virtual bool link(const Path& existing, const Path& path) = 0;
  /// Returns whether it was missing.
  virtual bool make_folder(const Path& path) = 0;
  /// Removes it only if it is there and empty.
  virtual void remove_folder(const Path& path) = 0;
  /// Returns once the changes to the folder's entries would survive a power cut.
  virtual void sync_folder(const Path& path) = 0;
  /// The same for all that is below it. Far cheaper than syncing each file as it is written.
  /// `except` is a folder in it that needs none, or empty.
  virtual void sync_tree(const Path& folder, const Path& except);
  /// Null if another holds the lock.
  virtual std::unique_ptr<FileLock> try_lock(const Path& path) = 0;
};

/// Every change to the disk goes through here, so that tests can fail each one.
/// A function that is not given a disk changes nothing.
class Disk : public SafeDisk {
 public:
  /// For unfinished downloads only.
  virtual std::unique_ptr<OutputFile> append(const Path& path) = 0;
  virtual void replace(const Path& from, const Path& to) = 0;
  /// Removes a file or a link, if there is one.
  virtual void remove_file(const Path& path) = 0;
};

Disk& real_disk();

/// Returns the folders that it made, outermost first.
std::vector<Path> make_folders(SafeDisk& disk, const Path& path);
/// Does not follow links.
void remove_tree(Disk& disk, const Path& path);
/// Takes the lock once it is free, unless interrupted.
std::unique_ptr<FileLock> wait_for_lock(Disk& disk, const Path& path);
/// A name that no other run uses, and that no bundle's name is a prefix of.
std::string temporary_name();

struct Drive {
  std::string id;  ///< the same for all folders that share their space
  uint64_t free = UINT64_MAX;
  bool has_links = true;
};

/// The drive of a folder that exists.
Drive drive_of(const Path& folder);

/// How many bytes this user may still write into a folder, which need not exist yet.
/// UINT64_MAX if the drive does not tell.
uint64_t free_space(const Path& folder);

/// Whether hard links can be expected to work between two folders, which need not exist yet.
bool can_link(const Path& one, const Path& other);

struct SpaceNeed {
  Path folder;
  uint64_t bytes = 0;
};

/// Throws `disk-full` unless each drive has space for the sum of its needs. `work` is the subject of "needs 5 GB".
void require_space(const std::vector<SpaceNeed>& needs, const std::string& work);

}  // namespace zludapack::inline platform
