#pragma once

#include "archive/brotli.hpp"
#include "archive/parts.hpp"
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

/// Where things stand in a `.tar.br`, so that a part of it can be read alone.
struct StreamMap {
  archive::BrotliIndex chunks;
  /// For each file of the index, in its order, how many blocks of 512 bytes lie between it and the file before.
  std::vector<uint32_t> headers;
  uint64_t index_offset = 0;
  uint64_t index_size = 0;
  Digest index_sha256;
};

/// What became of a bundle's runs. A run is the files from one that starts a chunk up to the next such.
struct WrittenRuns {
  struct Run {
    size_t first_chunk = 0;
    size_t chunk_count = 0;
    std::vector<std::pair<Digest, uint32_t>> files;  ///< each one's hash, and its blocks of headers
  };
  std::map<Digest, Run> by_fingerprint;
  std::vector<archive::MarkedChunk> chunks;
  /// A fingerprint holds the addresses of entries, so these must outlive it.
  FileSet files;
};

struct EarlierBundle {
  archive::EarlierChunks chunks;
  /// Only if this process wrote it, with the same settings. Entries that both sets share are then not read again.
  WrittenRuns runs;
};

struct WrittenBundle {
  StreamMap map;        ///< only for a `.tar.br`
  uint64_t reused = 0;  ///< plain bytes
  WrittenRuns runs;
};

/// The bytes are the same with or without `earlier`.
WrittenBundle write_bundle(Sink& out, BundleContents contents, const BundleSettings& settings,
                           const EarlierBundle* earlier,
                           const std::function<void(uint64_t done, uint64_t total)>& progress);

/// A file's size with the padding that follows it in a tar.
inline uint64_t padded_size(uint64_t size) { return (size + 511) / 512 * 512; }

/// A plain zip of the files, in that order.
void write_zip(Sink& out, const std::vector<FileEntry>& files, const BundleSettings& settings);

/// Throws if the format has no such quality.
int quality_for(const BundleSettings& settings);

// The channel file, format 1. docs/shipping.md describes the keys.

/// Names an app's latest bundle for one ROCm version, with the hashes that let any part of it be checked alone.
struct Channel {
  std::string app;
  std::string version;
  int rocm = 0;
  std::vector<archive::WrittenFile> parts;  ///< one, unless the bundle is split
  StreamMap map;
};

std::string channel_name(const std::string& app, int rocm);
std::string format_channel(const Channel& channel);
Channel parse_channel(std::string_view text, const std::string& name);

}  // namespace zludapack::bundle
