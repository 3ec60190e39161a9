#pragma once

// The layout of a runtime's tar. It goes package by package, so that a change touches few chunks of the stream.

#include "files/file_set.hpp"

namespace zludapack {

struct PlacedFile {
  const FileEntry* file;
  /// Whether a chunk should start here. That depends on this file and the one before it alone.
  bool starts_chunk;
};

/// The pointers are into `files`.
std::vector<PlacedFile> packing_order(const FileSet& files);

}  // namespace zludapack
