#pragma once

#include <future>
#include <map>

#include "change/ownership.hpp"

namespace zludapack {

/// Hashes large files on all cores, in the background. The displaced files are most of the time that an install takes.
class EarlyHashes {
 public:
  void start(const std::vector<Path>& paths);
  /// Files that have just been written and checked, and keep their size and time wherever they move.
  void remember(const std::vector<KnownFile>& files);
  /// Waits for the hash. Nothing if the file was small or unreadable, or has changed since.
  std::optional<Digest> find(const Path& path, const FileInfo& now) const;

 private:
  std::optional<Digest> recall(const FileInfo& info) const;

  struct Job {
    Path path;
    FileInfo info;
    std::optional<Digest> digest;
  };
  std::map<Path, std::shared_future<std::vector<Job>>> batches_;
  std::vector<KnownFile> remembered_;
};

}  // namespace zludapack
