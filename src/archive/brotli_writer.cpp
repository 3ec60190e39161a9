#include "archive/brotli.hpp"

#include <brotli/encode.h>
#include <fmt/format.h>

#include <csetjmp>
#include <utility>

#include "error/error.hpp"
#include "platform/disk.hpp"

namespace zludapack::archive {
namespace {

/// brotli's encoder ends the process when an allocation fails. So ours never returns a failure to it: it jumps out,
/// past brotli's frames alone, and since all of the encoder's memory is listed here, nothing is lost.
class Encoder {
 public:
  Encoder() {
    guarded([&] { state_ = BrotliEncoderCreateInstance(allocate, release, this); });
  }
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() {
    for (void* block : blocks_) release_for_brotli(nullptr, block);
  }

  BrotliEncoderState* get() const { return state_; }

  void flush(size_t& left, const uint8_t*& input) {
    bool worked = false;
    guarded([&] {
      size_t available = 0;
      worked =
          BrotliEncoderCompressStream(state_, BROTLI_OPERATION_FLUSH, &left, &input, &available, nullptr, nullptr) != 0;
    });
    if (!worked) throw std::bad_alloc();
  }

 private:
  template <typename Call>
  [[gnu::noinline]] void guarded(const Call& call) {
    if (setjmp(way_out_) != 0) throw std::bad_alloc();
    call();
  }

  static void* allocate(void* data, size_t size) {
    auto& self = *static_cast<Encoder*>(data);
    const auto slot = std::ranges::find(self.blocks_, nullptr);
    if (slot != self.blocks_.end()) *slot = allocate_for_brotli(nullptr, size);
    if (slot == self.blocks_.end() || *slot == nullptr) std::longjmp(self.way_out_, 1);
    return *slot;
  }

  static void release(void* data, void* block) {
    if (block == nullptr) return;
    *std::ranges::find(static_cast<Encoder*>(data)->blocks_, block) = nullptr;
    release_for_brotli(nullptr, block);
  }

  std::jmp_buf way_out_{};
  /// The encoder holds a few dozen at a time.
  std::array<void*, 256> blocks_{};
  BrotliEncoderState* state_ = nullptr;
};

/// The encoder holds its commands until a flush. Fewer of them take less memory, and stay in the processor's cache.
constexpr size_t kPieceSize = kMiB;

using Parameters = std::array<std::pair<BrotliEncoderParameter, uint64_t>, 6>;

Parameters parameters_for(std::string_view plain, const ChunkPlace& place, int quality) {
  // CUDA's kernels are compressed already, and there quality 4 is both faster and smaller.
  constexpr std::string_view kFatBinaryMagic("\xed\x55\xba\x01\x00\x10\x00", 7);
  const bool is_tuned = quality == BrotliSettings().quality;
  const bool has_kernels = is_tuned && has_text(plain, kFatBinaryMagic);
  // Below 1 MiB, the hint selects the smaller match table, which is faster and for other data nearly as good.
  const uint64_t hint = is_tuned && !has_kernels ? std::min(plain.size(), kMiB - 1) : plain.size();
  return {{{BROTLI_PARAM_QUALITY, has_kernels ? 4 : quality},
           {BROTLI_PARAM_LGWIN, place.window_bits},
           // A whole piece: the encoder copies all of its commands each time that its buffer grows by a block.
           {BROTLI_PARAM_LGBLOCK, 20},
           // Suits data that repeats at multiples of 8 bytes.
           {BROTLI_PARAM_NPOSTFIX, 3},
           {BROTLI_PARAM_SIZE_HINT, hint},
           {BROTLI_PARAM_STREAM_OFFSET, place.reach()}}};
}

void compress_piece(Encoder& encoder, std::string_view plain, std::string& packed) {
  size_t left = plain.size();
  const auto* input = reinterpret_cast<const uint8_t*>(plain.data());
  for (;;) {
    encoder.flush(left, input);
    // Only here does this mean that the flush is complete: after taking output, more may be still to come.
    if (left == 0 && BrotliEncoderHasMoreOutput(encoder.get()) == 0) return;
    size_t size = 0;
    const uint8_t* output = BrotliEncoderTakeOutput(encoder.get(), &size);
    packed.append(reinterpret_cast<const char*>(output), size);
  }
}

std::string compress_chunk(std::string_view plain, const Parameters& parameters) {
  Encoder encoder;
  for (const auto& [name, value] : parameters)
    BrotliEncoderSetParameter(encoder.get(), name, static_cast<uint32_t>(value));
  std::string packed;
  // Pages that stay untouched cost nothing, while growing would hold the bytes twice.
  packed.reserve(plain.size());
  for (size_t at = 0; at < plain.size(); at += kPieceSize)
    compress_piece(encoder, plain.substr(at, kPieceSize), packed);
  return packed;
}

}  // namespace

EarlierChunks::EarlierChunks(Bytes stream) : stream_(std::move(stream)) {
  const BrotliIndex index = read_brotli_index(*stream_).value_or(BrotliIndex());
  uint64_t offset = 0;
  auto chunk = index.chunks.begin();
  for (const uint64_t mark : read_marks(*stream_, index)) {
    by_mark_.emplace(mark, chunks_.size());
    chunks_.push_back({mark, offset, *chunk});
    offset += chunk++->packed_size;
  }
}

std::optional<std::string> EarlierChunks::find(uint64_t mark, std::string_view plain, const ChunkPlace& place) const {
  const auto [first, last] = by_mark_.equal_range(mark);
  for (auto at = first; at != last; ++at) {
    std::string packed = read(chunks_[at->second]);
    if (chunk_checksum(packed) != chunks_[at->second].chunk.checksum) continue;
    std::string_view rest = plain;
    const auto compare = [&](std::string_view piece) {
      if (rest.starts_with(piece)) rest.remove_prefix(piece.size());
    };
    if (try_to([&] { decode_chunk(packed, place, plain.size(), compare); }) && rest.empty()) return packed;
  }
  return std::nullopt;
}

bool EarlierChunks::vouch(const BrotliIndex& index) {
  // The last chunk holds the marks of all the others.
  if (index.chunks.size() != chunks_.size() + 1 || chunks_.empty()) return false;
  uint64_t offset = 0;
  for (size_t i = 0; i < chunks_.size(); offset += index.chunks[i++].packed_size) {
    if (chunks_[i].packed_offset != offset || chunks_[i].chunk.checksum != chunk_checksum(index.chunks[i].sha256))
      return false;
    chunks_[i].chunk = index.chunks[i];
  }
  return sha256_of(stream_->read(offset, index.chunks.back().packed_size)) == index.chunks.back().sha256;
}

uint64_t chunk_mark(std::string_view plain, std::string_view recipe) {
  Sha256 hash;
  hash.write(recipe);
  for (size_t at = 0; at < plain.size(); at += 4 * kKiB) hash.write(plain.substr(at, 64));
  return chunk_checksum(hash.finish());
}

BrotliWriter::BrotliWriter(Sink& out, const BrotliSettings& settings, const EarlierChunks* earlier)
    : out_(out), settings_(settings), earlier_(earlier), work_(settings.jobs) {}

std::string BrotliWriter::recipe() const {
  return fmt::format("{} {} {} {}", BrotliEncoderVersion(), settings_.quality, settings_.window_bits,
                     settings_.chunk_size);
}

void BrotliWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    filling_.reserve(settings_.chunk_size);
    const auto piece = bytes.substr(0, settings_.chunk_size - filling_.size());
    filling_ += piece;
    bytes.remove_prefix(piece.size());
    if (filling_.size() == settings_.chunk_size) submit();
  }
}

BrotliWriter::Packed BrotliWriter::pack(std::string plain, const ChunkPlace& place) const {
  const Parameters parameters = parameters_for(plain, place, settings_.quality);
  std::string recipe = fmt::format("{} {}", BrotliEncoderVersion(), kPieceSize);
  for (const auto& [name, value] : parameters) recipe += fmt::format(" {}={}", static_cast<int>(name), value);
  const uint64_t mark = chunk_mark(plain, recipe);
  auto found = earlier_ != nullptr ? earlier_->find(mark, plain, place) : std::nullopt;
  const bool is_reused = found.has_value();
  std::string bytes = is_reused ? std::move(*found) : compress_chunk(plain, parameters);
  const Digest sha256 = sha256_of(bytes);
  return {.plain = std::move(plain), .bytes = std::move(bytes), .sha256 = sha256, .mark = mark, .is_reused = is_reused};
}

template <typename Task>
void BrotliWriter::start(size_t plain_size, size_t memory, Task task) {
  memory = std::max(memory, settings_.chunk_size / 16);
  offset_ += plain_size;
  waiting_ += memory;
  ++chunk_count_;
  work_.add([=, task = std::move(task)]() mutable {
    Packed packed = task();
    packed.plain_size = plain_size;
    packed.memory = memory;
    return packed;
  });
  // The newest always stays, since `finish` adds the marks to the last chunk.
  while (work_.is_full() && waiting_ > uint64_t{settings_.jobs} * settings_.chunk_size) {
    std::string used = write_chunk(work_.take());
    if (used.capacity() > filling_.capacity()) filling_ = std::move(used);
  }
  filling_.clear();
}

void BrotliWriter::submit() {
  // A small chunk is copied out, so that many can wait while a large one keeps its thread busy.
  std::string plain = filling_.size() < settings_.chunk_size / 2 ? filling_ : std::exchange(filling_, "");
  const size_t size = plain.size();
  const size_t memory = plain.capacity();
  start(size, memory, [this, plain = std::move(plain), at = place()]() mutable { return pack(std::move(plain), at); });
}

void BrotliWriter::repeat(const MarkedChunk& marked) {
  start(marked.chunk.plain_size, marked.chunk.packed_size, [this, marked] {
    std::string bytes = earlier_->read(marked);
    if (sha256_of(bytes) != marked.chunk.sha256) {
      throw Error(Fault::System, "file-unstable", "the bundle before this one has changed since it was written",
                  "get it again, close programs that write to it, and try again");
    }
    return Packed{.bytes = std::move(bytes), .sha256 = marked.chunk.sha256, .mark = marked.mark, .is_reused = true};
  });
}

std::string BrotliWriter::write_chunk(Packed packed) {
  out_.write(packed.bytes);
  const BrotliChunk chunk{static_cast<uint32_t>(packed.bytes.size()), static_cast<uint32_t>(packed.plain_size),
                          chunk_checksum(packed.sha256), packed.sha256};
  chunks_.push_back({packed.mark, packed_offset_, chunk});
  packed_offset_ += chunk.packed_size;
  waiting_ -= packed.memory;
  if (packed.is_reused) reused_ += chunk.plain_size;
  return std::move(packed.plain);
}

void BrotliWriter::cut() {
  if (!filling_.empty()) submit();
}

BrotliIndex BrotliWriter::finish() {
  cut();
  while (!work_.empty()) {
    Packed packed = work_.take();
    if (work_.empty() && !chunks_.empty()) {
      std::vector<uint64_t> marks(chunks_.size());
      std::ranges::transform(chunks_, marks.begin(), &MarkedChunk::mark);
      packed.bytes += marks_block(marks);
      packed.sha256 = sha256_of(packed.bytes);
    }
    write_chunk(std::move(packed));
  }
  BrotliIndex index{settings_.window_bits};
  for (const auto& marked : chunks_) index.chunks.push_back(marked.chunk);
  // With no chunk there is no header yet, and this one byte is a whole empty stream.
  out_.write(chunks_.empty() ? "\x06" : end_of_stream(index));
  return index;
}

}  // namespace zludapack::archive
