#pragma once

#include "archive/reader.hpp"

namespace zludapack::archive {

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

}  // namespace zludapack::archive
