#pragma once

#include "files/file_set.hpp"

namespace zludapack::archive {

struct ArchiveLimits {
  uint64_t entries;  ///< files and folders
  uint64_t file_size;
  uint64_t total_size;
};

inline constexpr ArchiveLimits kZipLimits{10'000, 512 * kMiB, kGiB};
inline constexpr ArchiveLimits kKernelPackLimits{50'000, 2 * kGiB, 8 * kGiB};
inline constexpr ArchiveLimits kBundleLimits{500'000, 16 * kGiB, 32 * kGiB};

/// Checks the entries of an archive, one by one, against each other and against the limits.
class EntryChecker {
 public:
  explicit EntryChecker(const ArchiveLimits& limits) : limits_(limits) {}
  /// Both return the folders that the entry brings into being, outermost first.
  std::vector<RelPath> add_folder(const RelPath& path);
  std::vector<RelPath> add_file(const RelPath& path, uint64_t size);

 private:
  void count_entry();

  ArchiveLimits limits_;
  NameRegistry names_;
  uint64_t entries_ = 0;
  uint64_t total_size_ = 0;
};

struct ArchiveVisitor {
  /// Called once for each folder, before anything in it.
  std::function<void(const RelPath&)> folder;
  /// The source yields exactly `size` bytes, or throws.
  std::function<void(const RelPath&, uint64_t size, Source&)> file;
};

/// Reads a zip, a 7z, or a tar inside brotli, gzip or zstd, going by its content. Anything but plain files and
/// folders with safe names is refused. `name` is for messages.
void read_archive(const Bytes& archive, const std::string& name, const ArchiveLimits& limits, unsigned jobs,
                  const ArchiveVisitor& visitor);

/// Gathers streamed files into a file set that can be read in any order, hashing them on the way.
class FileGatherer {
 public:
  explicit FileGatherer(size_t in_memory = Spool::kUsualMemory) : spool_(std::make_shared<Spool>(in_memory)) {}
  void add(const RelPath& path, Source& source);
  FileSet files;

 private:
  std::shared_ptr<Spool> spool_;
};

/// Past `in_memory` bytes, the files go to a scratch file.
FileSet load_archive(const Bytes& archive, const std::string& name, const ArchiveLimits& limits,
                     size_t in_memory = Spool::kUsualMemory);

}  // namespace zludapack::archive
