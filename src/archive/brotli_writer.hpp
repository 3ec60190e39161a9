#pragma once

#include "archive/brotli_index.hpp"
#include "base/ordered_work.hpp"
#include "base/text.hpp"

namespace zludapack {

struct BrotliSettings {
  int quality = 5;
  unsigned jobs = 1;
  int window_bits = 22;
  size_t chunk_size = 16 * kMiB;
};

/// Writes one standard brotli stream on many threads. The bytes do not depend on their number.
class BrotliWriter final : public Sink {
 public:
  /// `written` are the chunks that `out` holds already.
  BrotliWriter(Sink& out, const BrotliSettings& settings, std::vector<BrotliChunk> written = {});

  void write(std::string_view bytes) override;
  /// Ends the present chunk.
  void cut();
  /// Also writes out all chunks so far, and returns them.
  const std::vector<BrotliChunk>& flush();
  void finish();

 private:
  struct Packed {
    std::string plain;  ///< handed back, to be filled again
    std::string bytes;
    uint64_t checksum = 0;
  };
  void submit();
  std::string write_oldest();

  Sink& out_;
  BrotliSettings settings_;
  BrotliIndex index_;
  uint64_t offset_ = 0;
  std::string filling_;
  OrderedWork<Packed> work_;
};

/// Compresses the part of a stream that starts at `offset`, and flushes.
std::string compress_chunk(std::string_view plain, uint64_t offset, const BrotliSettings& settings);

}  // namespace zludapack
