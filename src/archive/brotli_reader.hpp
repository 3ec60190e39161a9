#pragma once

#include <functional>

#include "util/stream.hpp"

namespace zludapack::archive {

/// Decodes any brotli stream: one of ours on `jobs` threads, checking each chunk; another's from start to end.
/// The source throws if the stream is damaged, is cut off, or has bytes left over.
std::unique_ptr<Source> read_brotli(Bytes stream, unsigned jobs);

/// Where a chunk stands in its stream, as far as that matters to its bytes.
struct ChunkPlace {
  int window_bits = 0;
  uint64_t plain_offset = 0;

  /// How far back the stream reaches there.
  uint64_t reach() const { return std::min<uint64_t>(plain_offset, (1U << static_cast<unsigned>(window_bits)) - 16); }
};

/// Decodes one chunk alone, piece by piece. Throws unless it gives exactly `plain_size` bytes.
void decode_chunk(std::string_view packed, const ChunkPlace& place, uint64_t plain_size,
                  const std::function<void(std::string_view)>& receive);

}  // namespace zludapack::archive
