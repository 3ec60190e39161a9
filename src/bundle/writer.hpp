#pragma once

#include "archive/brotli_index.hpp"
#include "base/reporter.hpp"
#include "base/spool.hpp"
#include "bundle/index.hpp"

namespace zludapack {

struct BundleSettings {
  std::string format = "tar.br";
  std::optional<int> quality;
  unsigned jobs = 1;
  int64_t mtime = 0;
};

/// The compressed start of a `.tar.br`, kept so that the next bundle that starts alike need not compress it again.
struct CompressedStart {
  std::shared_ptr<Spool> bytes;  ///< null until a bundle has filled it
  std::vector<BrotliChunk> chunks;
  std::vector<Digest> digests;  ///< of the common files, in their packing order
};

struct BundleContents {
  /// What bundles for other ROCm versions have too. It comes first.
  FileSet common;
  FileSet own;
  BundleIndex index;  ///< without `files`
};

/// The bytes are the same with or without `start`, which must come from the same common files and settings.
void write_bundle(Sink& out, const BundleContents& contents, const BundleSettings& settings, CompressedStart* start,
                  const std::function<void(uint64_t done, uint64_t total)>& progress);

/// A plain zip of the files, in that order.
void write_zip(Sink& out, const std::vector<FileEntry>& files, const BundleSettings& settings);

/// Throws if the format has no such quality.
int quality_for(const BundleSettings& settings);

}  // namespace zludapack
