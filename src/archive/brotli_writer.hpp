#pragma once

#include <map>

#include "archive/brotli_index.hpp"
#include "archive/brotli_reader.hpp"
#include "util/text.hpp"
#include "util/threads.hpp"

namespace zludapack::archive {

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
  /// Complete after `finish`.
  const std::vector<MarkedChunk>& chunks() const { return chunks_; }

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
