#pragma once

#include <cstddef>
#include <map>

#include "util/hash.hpp"
#include "util/text.hpp"
#include "util/threads.hpp"

namespace zludapack::archive {

// A stream of ours is a row of chunks that each decode alone, and ends with a metadata block that lists them.
// Other decoders skip that block. It holds, in little-endian order:
//
//   for each chunk   u32 packed size, u32 plain size, the first 8 bytes of the packed bytes' SHA-256
//   then             u32 number of chunks, u8 window bits, 8 such bytes over all of the above, "ZLUDAIX1"
//
// The byte 03 follows, and ends the stream. The last chunk can end in a metadata block of its own, which holds a u64
// mark for each other chunk and then "ZLUDAMK1". A mark tells what a chunk was made from; see `chunk_mark`.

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

// malloc and free for brotli. Each chunk has a coder of its own, and fresh pages for its window of 16 MiB would cost
// more than decoding a small chunk does. So a block of that size waits for the next coder.

/// Null if there is no memory.
void* allocate_for_brotli(void* unused, size_t size) noexcept;
void release_for_brotli(void* unused, void* block) noexcept;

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

  bool empty() const { return chunks_.empty(); }
  /// The packed bytes. Any thread may call it.
  std::optional<std::string> find(uint64_t mark, std::string_view plain, const ChunkPlace& place) const;
  /// Takes the chunks' hashes from one who vouches for them. Returns false if that list is not this stream's.
  bool vouch(const BrotliIndex& index);
  /// Only those of `vouch` have their SHA-256.
  const std::vector<MarkedChunk>& all() const { return chunks_; }
  /// The packed bytes, unchecked.
  std::string read(const MarkedChunk& at) const { return stream_->read(at.packed_offset, at.chunk.packed_size); }

 private:
  Bytes stream_;
  std::vector<MarkedChunk> chunks_;
  std::multimap<uint64_t, size_t> by_mark_;
};

/// `recipe` holds all that the packed bytes depend on, besides the plain ones.
uint64_t chunk_mark(std::string_view plain, std::string_view recipe);

struct BrotliSettings {
  int quality = 5;
  unsigned jobs = 1;
  int window_bits = 24;
  size_t chunk_size = 16 * kMiB;
};

/// Writes one standard brotli stream on many threads. The bytes depend neither on their number nor on `earlier`.
class BrotliWriter final : public Sink {
 public:
  BrotliWriter(Sink& out, const BrotliSettings& settings, const EarlierChunks* earlier = nullptr);

  void write(std::string_view bytes) override;
  /// Ends the present chunk.
  void cut();
  /// After a cut, copies a chunk of `earlier`. The caller vouches that these bytes, at this reach, come next.
  void repeat(const MarkedChunk& marked);
  /// Returns the stream's chunks.
  BrotliIndex finish();

  ChunkPlace place() const { return {settings_.window_bits, offset_}; }
  size_t chunk_count() const { return chunk_count_; }
  /// All that the packed bytes depend on, besides the plain ones and their place.
  std::string recipe() const;

  /// These count plain bytes.
  uint64_t written() const { return offset_ + filling_.size(); }
  uint64_t uncut() const { return filling_.size(); }
  uint64_t reused() const { return reused_; }

 private:
  struct Packed {
    std::string plain;  ///< handed back, to be filled again
    std::string bytes;
    size_t plain_size = 0;
    Digest sha256;
    uint64_t mark = 0;
    bool is_reused = false;
    size_t memory = 0;
  };
  Packed pack(std::string plain, const ChunkPlace& place) const;
  void submit();
  template <typename Task>
  void start(size_t plain_size, size_t memory, Task task);
  std::string write_chunk(Packed packed);

  Sink& out_;
  BrotliSettings settings_;
  const EarlierChunks* earlier_;
  std::vector<MarkedChunk> chunks_;
  size_t chunk_count_ = 0;  ///< with those in `work_`
  uint64_t packed_offset_ = 0;
  uint64_t offset_ = 0;
  uint64_t reused_ = 0;
  uint64_t waiting_ = 0;  ///< the memory of the chunks in `work_`
  std::string filling_;
  OrderedWork<Packed> work_;
};

}  // namespace zludapack::archive
