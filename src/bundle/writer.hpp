#pragma once

#include "archive/brotli.hpp"
#include "bundle/index.hpp"
#include "util/progress.hpp"

namespace zludapack::bundle {

// The layout of a runtime's tar. It goes package by package, so that a change touches few chunks of the stream.

struct PlacedFile {
  const FileEntry* file;
  /// Whether a chunk should start here. That depends on this file and the one before it alone.
  bool starts_chunk;
};

/// The pointers are into `files`.
std::vector<PlacedFile> packing_order(const FileSet& files);

struct BundleSettings {
  std::string format = "tar.br";
  std::optional<int> quality;
  unsigned jobs = 1;
  int64_t mtime = 0;
};

struct BundleContents {
  FileSet files;
  BundleIndex index;  ///< without `files`
};

/// The files from one that starts a chunk up to the next such.
struct Run {
  size_t first_chunk = 0;
  size_t chunk_count = 0;
  size_t first_file = 0;
};

/// Where things stand in a `.tar.br`, so that a part of it can be read alone.
struct StreamMap {
  archive::BrotliIndex chunks;
  /// For each file of the index, in its order, how many blocks of 512 bytes lie between it and the file before.
  std::vector<uint32_t> headers;
  uint64_t index_offset = 0;
  uint64_t index_size = 0;
  Digest index_sha256;
  /// By a hash of all that a run's chunks depend on: the settings, its place, and its files' paths and hashes.
  std::map<Digest, Run> runs;
};

/// A `.tar.br` whose chunks may serve again.
struct EarlierBundle {
  /// A chunk is taken once it has been decoded and compared. If a signature or this process vouches for its `map`,
  /// whole runs are taken by their files' hashes alone. Throws if its list of chunks is damaged.
  explicit EarlierBundle(const Bytes& bytes, StreamMap vouched = {}) : chunks(bytes), map(std::move(vouched)) {
    if (!chunks.vouch(map.chunks)) map = {};
  }

  archive::EarlierChunks chunks;
  StreamMap map;
};

struct WrittenBundle {
  StreamMap map;        ///< only for a `.tar.br`
  uint64_t reused = 0;  ///< plain bytes
};

/// The bytes are the same with or without `earlier`.
WrittenBundle write_bundle(Sink& out, const BundleContents& contents, const BundleSettings& settings,
                           const EarlierBundle* earlier,
                           const std::function<void(uint64_t done, uint64_t total)>& progress);

/// A file's size with the padding that follows it in a tar.
inline uint64_t padded_size(uint64_t size) { return (size + 511) / 512 * 512; }

/// A plain zip of the files, in that order.
void write_zip(Sink& out, const std::vector<FileEntry>& files, const BundleSettings& settings);

/// Throws if the format has no such quality.
int quality_for(const BundleSettings& settings);

}  // namespace zludapack::bundle
