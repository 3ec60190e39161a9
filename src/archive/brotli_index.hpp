#pragma once

// A stream of ours is a row of chunks that each decode alone, and ends with a metadata block that lists them.
// Other decoders skip that block. It holds, in little-endian order:
//
//   for each chunk   u32 packed size, u32 plain size, the first 8 bytes of the packed bytes' SHA-256
//   then             u32 number of chunks, u8 window bits, 8 such bytes over all of the above, "ZLUDAIX1"
//
// The byte 03 follows, and ends the stream. The last chunk can end in a metadata block of its own, which holds a u64
// mark for each other chunk and then "ZLUDAMK1". A mark tells what a chunk was made from; see brotli_reuse.hpp.

#include <optional>
#include <vector>

#include "util/hash.hpp"

namespace zludapack::archive {

inline constexpr size_t kMaxChunks = 65536;
inline constexpr size_t kMaxChunkSize = size_t{40} << 20U;

struct BrotliChunk {
  uint32_t packed_size = 0;
  uint32_t plain_size = 0;
  uint64_t checksum = 0;
  Digest sha256;  ///< of the packed bytes; the stream itself holds only the checksum
};

struct BrotliIndex {
  int window_bits = 0;
  std::vector<BrotliChunk> chunks;
};

uint64_t chunk_checksum(const Digest& sha256);
inline uint64_t chunk_checksum(std::string_view packed) { return chunk_checksum(sha256_of(packed)); }
/// The bytes that follow the last chunk.
std::string end_of_stream(const BrotliIndex& index);
/// Nothing for a stream that another program wrote. Throws if the index is damaged.
std::optional<BrotliIndex> read_brotli_index(const RandomAccess& stream);

std::string marks_block(const std::vector<uint64_t>& marks);
/// Empty if the stream has none.
std::vector<uint64_t> read_marks(const RandomAccess& stream, const BrotliIndex& index);

}  // namespace zludapack::archive
