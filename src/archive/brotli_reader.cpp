#include "archive/brotli.hpp"

#include <brotli/decode.h>

#include <utility>

#include "error/error.hpp"

namespace zludapack::archive {
namespace {

class Decoder {
 public:
  Decoder()
      : state_(BrotliDecoderCreateInstance(allocate_for_brotli, release_for_brotli, nullptr),
               BrotliDecoderDestroyInstance) {
    if (!state_) throw std::bad_alloc();
  }

  /// Consumes `input` until there is output, which is valid until the next call. Empty if it needs more or is done.
  std::string_view decode(std::string_view& input) {
    size_t left = input.size();
    size_t size = 0;
    const auto* next = reinterpret_cast<const uint8_t*>(input.data());
    if (BrotliDecoderDecompressStream(state_.get(), &left, &next, &size, nullptr, nullptr) ==
        BROTLI_DECODER_RESULT_ERROR) {
      const auto code = BrotliDecoderGetErrorCode(state_.get());
      if (code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES && code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES)
        throw std::bad_alloc();
      throw bad_archive("it is damaged, or is not a kind of archive that zludapack reads");
    }
    input.remove_prefix(input.size() - left);
    const uint8_t* output = BrotliDecoderTakeOutput(state_.get(), &size);
    return {reinterpret_cast<const char*>(output), size};
  }

  bool finished() const { return BrotliDecoderIsFinished(state_.get()) != 0; }

 private:
  std::shared_ptr<BrotliDecoderState> state_;
};

// A chunk never refers to the ones before it, but its references to brotli's built-in dictionary are counted from how
// much came before. So the decoder is first given that many zeros, in a block that is not compressed.
void prime(Decoder& decoder, const ChunkPlace& place) {
  uint64_t left = place.reach();
  if (left == 0) return;
  const auto feed = [&](std::string_view input) {
    while (!decoder.decode(input).empty()) {
    }
  };
  // RFC 7932, sections 9.1 and 9.2: the window, "not last", the length in as few nibbles as it takes, and "as it is".
  const uint64_t nibbles = left <= 0x10000 ? 4 : left <= 0x100000 ? 5 : 6;
  const uint64_t last_bit = 7 + (4 * nibbles);
  const uint64_t window = 1U | (static_cast<unsigned>(place.window_bits - 17) << 1U);
  feed(to_little_endian(window | ((nibbles - 4) << 5U) | ((left - 1) << 7U) | (1ULL << last_bit), (last_bit / 8) + 1));
  const std::string zeros(std::min(left, 64 * kKiB), '\0');
  for (; left > 0; left -= std::min(left, zeros.size())) feed(std::string_view(zeros).substr(0, left));
}

/// Any bytes will do in place of those zeros, so a decoder that has seen a window's worth serves every later chunk.
class ChunkDecoder {
 public:
  /// After an error, the decoder is of no more use.
  void decode(std::string_view packed, const ChunkPlace& place, uint64_t plain_size,
              const std::function<void(std::string_view)>& receive) {
    if (ChunkPlace{place.window_bits, seen_}.reach() != place.reach()) {
      decoder_ = Decoder();
      prime(decoder_, place);
    }
    seen_ = place.reach() + plain_size;
    for (auto output = decoder_.decode(packed); !output.empty(); output = decoder_.decode(packed)) {
      if (output.size() > plain_size) throw bad_archive("a chunk is larger than it claims");
      plain_size -= output.size();
      receive(output);
    }
    if (plain_size > 0 || decoder_.finished()) throw bad_archive("a chunk ends too early");
  }

 private:
  Decoder decoder_;
  uint64_t seen_ = 0;
};

class PlainReader final : public Source {
 public:
  explicit PlainReader(Bytes stream) : packed_(stream_of(std::move(stream))) {}

  std::string_view next() override {
    for (;;) {
      if (const auto output = decoder_.decode(input_); !output.empty()) return output;
      if (input_.empty()) input_ = packed_->next();
      if (decoder_.finished() && input_.empty()) return {};
      if (decoder_.finished()) throw bad_archive("it has bytes after its end");
      if (input_.empty()) throw bad_archive("it is cut off");
    }
  }

 private:
  std::unique_ptr<Source> packed_;
  std::string_view input_;
  Decoder decoder_;
};

class ChunkReader final : public Source {
 public:
  ChunkReader(Bytes stream, BrotliIndex index, unsigned jobs)
      : stream_(std::move(stream)), index_(std::move(index)), look_ahead_(16 * kMiB * jobs), work_(jobs) {}

  std::string_view next() override {
    // By bytes, or a large chunk among small ones would leave the other threads idle.
    while (started_ < index_.chunks.size() && plain_offset_ - taken_ <= look_ahead_) start(index_.chunks[started_++]);
    current_ = work_.empty() ? "" : work_.take();
    taken_ += current_.size();
    return current_;
  }

 private:
  void start(const BrotliChunk& chunk) {
    const bool buffer_fits = current_.capacity() <= size_t{2} * chunk.plain_size;
    work_.add([this, offset = packed_offset_, chunk, place = ChunkPlace{index_.window_bits, plain_offset_},
               plain = buffer_fits ? std::exchange(current_, {}) : ""]() mutable {
      const std::string packed = stream_->read(offset, chunk.packed_size);
      if (chunk_checksum(packed) != chunk.checksum) throw bad_archive("it is damaged: a checksum does not match");
      plain.clear();
      plain.reserve(chunk.plain_size);
      ChunkDecoder decoder = borrow();
      decoder.decode(packed, place, chunk.plain_size, [&](std::string_view piece) { plain += piece; });
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(decoder));
      return std::move(plain);
    });
    packed_offset_ += chunk.packed_size;
    plain_offset_ += chunk.plain_size;
  }

  ChunkDecoder borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {};
    ChunkDecoder decoder = std::move(idle_.back());
    idle_.pop_back();
    return decoder;
  }

  Bytes stream_;
  BrotliIndex index_;
  uint64_t look_ahead_;
  size_t started_ = 0;
  uint64_t taken_ = 0;
  uint64_t packed_offset_ = 0;
  uint64_t plain_offset_ = 0;
  std::string current_;
  std::mutex mutex_;
  std::vector<ChunkDecoder> idle_;
  OrderedWork<std::string> work_;  ///< last, so that its threads end before the rest goes
};

}  // namespace

std::unique_ptr<Source> read_brotli(Bytes stream, unsigned jobs) {
  if (auto index = read_brotli_index(*stream)) {
    return std::make_unique<ChunkReader>(std::move(stream), std::move(*index), jobs);
  }
  return std::make_unique<PlainReader>(std::move(stream));
}

void decode_chunk(std::string_view packed, const ChunkPlace& place, uint64_t plain_size,
                  const std::function<void(std::string_view)>& receive) {
  ChunkDecoder().decode(packed, place, plain_size, receive);
}

}  // namespace zludapack::archive
