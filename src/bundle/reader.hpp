#pragma once

#include "archive/archive.hpp"
#include "bundle/index.hpp"
#include "platform/disk.hpp"
#include "util/progress.hpp"

namespace zludapack::bundle {

struct BundleFile {
  Bytes bytes;
  std::string name;
  /// Whether its own hash has been checked, which is all the proof that an archive without an index can have.
  bool is_trusted = false;
  /// Whether a manifest pins that hash, which is as good.
  std::function<bool(const Digest&)> is_pinned;
  /// For bytes that are still arriving. It throws unless all have passed their hash, and is called once they are read.
  std::function<void()> confirm;
};

/// Opens a bundle or its first part, and checks it against `sha256` if there is one.
BundleFile open_bundle(const Path& path, const std::optional<Digest>& sha256);

struct BundleSummary {
  std::optional<BundleIndex> index;  ///< nothing if another program made the archive
  uint64_t files = 0;
  uint64_t size = 0;
};

/// Passes every entry to the visitor, the index too, and then checks them all against the index.
/// So until this returns, nothing that the visitor saw can be relied on.
BundleSummary read_bundle(const BundleFile& bundle, unsigned jobs, const archive::ArchiveVisitor& visitor);

/// As `read_bundle`, with progress under that verb. Throws also if neither an index nor a hash vouches for the bundle.
BundleSummary read_proven(const BundleFile& bundle, Phase phase, unsigned jobs, const archive::ArchiveVisitor& visitor,
                          Reporter& reporter);

BundleSummary verify_bundle(const BundleFile& bundle, unsigned jobs, Reporter& reporter);

/// For a file with no index, no pin and no `--sha256`.
Error lacks_hash(const std::string& name);

}  // namespace zludapack::bundle
