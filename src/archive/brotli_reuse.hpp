#pragma once

#include <map>

#include "archive/brotli_index.hpp"
#include "archive/brotli_reader.hpp"

namespace zludapack {

struct MarkedChunk {
  uint64_t mark = 0;
  uint64_t packed_offset = 0;
  BrotliChunk chunk;
};

/// The chunks of an earlier stream, for a writer that would make some of them again.
/// A chunk's mark is a hash of the encoder's version and settings, and of samples of its plain bytes. So it only
/// says where to look, and a chunk is taken once it has been decoded and compared.
class EarlierChunks {
 public:
  /// Throws if the stream's list of chunks is damaged.
  explicit EarlierChunks(Bytes stream);

  bool empty() const { return by_mark_.empty(); }
  /// The packed bytes. Any thread may call it.
  std::optional<std::string> find(uint64_t mark, std::string_view plain, const ChunkPlace& place) const;
  /// The packed bytes, unchecked.
  std::string read(const MarkedChunk& at) const { return stream_->read(at.packed_offset, at.chunk.packed_size); }

 private:
  Bytes stream_;
  std::multimap<uint64_t, MarkedChunk> by_mark_;
};

/// `recipe` holds all that the packed bytes depend on, besides the plain ones.
uint64_t chunk_mark(std::string_view plain, std::string_view recipe);

}  // namespace zludapack
