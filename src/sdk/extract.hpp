#pragma once

#include "base/disk.hpp"
#include "base/file_set.hpp"
#include "base/reporter.hpp"

namespace zludapack {

struct ExtractedSdk {
  Path folder;
  std::vector<FileRecord> files;
};

/// Writes the SDK's files from AMD's installer, synced, into a folder inside `work`, which must be empty.
ExtractedSdk extract_sdk(Disk& disk, const Path& installer, const Path& work, Reporter& reporter);

}  // namespace zludapack
