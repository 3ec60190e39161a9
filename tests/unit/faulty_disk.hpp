#pragma once

#include <mutex>
#include <set>

#include "error/error.hpp"
#include "platform/disk.hpp"

namespace zludapack {

enum class Mishap {
  FailOnce,
  FailFromThenOn,
  Kill,      ///< the call takes effect, a write only in half, and nothing after it does
  PowerCut,  ///< a kill that also loses all that was not synced
  Brownout,  ///< a kill that loses some of that, at random
};

/// The real disk, until call number `at`. It does not really sync, but keeps track of what would have been.
class FaultyDisk final : public Disk {
 public:
  /// `attic` is an empty folder on the same drive, for removed files that a power cut brings back.
  FaultyDisk(Path attic, Mishap mishap, int at) : attic_(std::move(attic)), mishap_(mishap), at_(at) {}

  std::unique_ptr<OutputFile> create(const Path& path) override;
  std::unique_ptr<OutputFile> append(const Path& path) override;
  void rename(const Path& from, const Path& to) override;
  void replace(const Path& from, const Path& to) override;
  bool link(const Path& existing, const Path& path) override;
  void remove_file(const Path& path) override;
  bool make_folder(const Path& path) override;
  void remove_folder(const Path& path) override;
  void sync_folder(const Path& path) override;
  void sync_tree(const Path& folder, const Path& except) override;
  std::unique_ptr<FileLock> try_lock(const Path& path) override;

  bool struck() const { return calls_ >= at_; }
  /// Leaves the disk as the next start of the machine would find it.
  void reboot();

  bool has_links = true;
  /// Runs after each rename, for tests that play an antivirus or the user.
  std::function<void(const Path&)> after_rename;

 private:
  class File;
  struct Entry {
    std::vector<Path> paths;
    std::set<Path> unsynced_folders;
    std::function<void()> undo;
  };

  void call(const std::function<void()>& effect);
  void log(const std::vector<Path>& paths, std::function<void()> undo);
  void move(const Path& from, const Path& to);
  bool kills() const { return mishap_ != Mishap::FailOnce && mishap_ != Mishap::FailFromThenOn; }

  std::mutex mutex_;  ///< a large wheel is staged on several threads
  Path attic_;
  Mishap mishap_;
  int at_;
  int calls_ = 0;
  std::vector<Entry> entries_;
  std::set<Path> unsynced_files_;
  Path lock_;
};

}  // namespace zludapack
