// zip, tar and 7z.
#pragma once

#include "error/error.hpp"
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

enum class Container { Tar, TarGz, TarZst, Zip };

struct ArchiveSettings {
  Container container = Container::Tar;
  int level = 0;
  unsigned jobs = 1;  ///< 0 compresses on the caller's thread, which gives other bytes
  int64_t mtime = 0;
};

/// Writes an archive that depends on nothing but the files, their order and the settings.
/// It refuses what `read_archive` would. Without `finish`, the archive gets no end.
class ArchiveWriter {
 public:
  ArchiveWriter(Sink& out, const ArchiveSettings& settings);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  FileRecord add(const FileEntry& file) { return write(admit(file), file); }
  /// Checks a file, and returns the folders that it is the first to need.
  std::vector<RelPath> admit(const FileEntry& file) { return checker_.add_file(file.path, file.content.size); }
  /// Writes an entry for each of those, then the file. `progress` is told the size of each piece.
  FileRecord write(const std::vector<RelPath>& folders, const FileEntry& file,
                   const std::function<void(size_t)>& progress = {});
  void finish();

 private:
  class Output;
  std::unique_ptr<Output> output_;
  EntryChecker checker_{kBundleLimits};
};

// Files that are whole, but that we do not read. Downloading them again would not help.

Error extract_by_hand(const std::string& reason);
/// Names what the file is, if its first bytes tell. Ask only once reading has failed: brotli has no such mark.
std::optional<Error> foreign_file_error(const RandomAccess& file);

/// A zip's files, from its central directory alone, checked as `read_archive` checks them. Each is inflated as it is
/// read, and any number can be read side by side, which libarchive does not offer. CRCs are not checked, so this is
/// for zips whose files have hashes of their own. `name` is for messages.
FileSet open_zip(const Bytes& zip, const std::string& name, const ArchiveLimits& limits);

}  // namespace zludapack::archive
