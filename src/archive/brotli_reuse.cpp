#include "archive/brotli_reuse.hpp"

#include "platform/disk.hpp"
#include "util/text.hpp"

namespace zludapack {

EarlierChunks::EarlierChunks(Bytes stream) : stream_(std::move(stream)) {
  const BrotliIndex index = read_brotli_index(*stream_).value_or(BrotliIndex());
  uint64_t offset = 0;
  auto chunk = index.chunks.begin();
  for (const uint64_t mark : read_marks(*stream_, index)) {
    by_mark_.emplace(mark, MarkedChunk{mark, offset, *chunk});
    offset += chunk++->packed_size;
  }
}

std::optional<std::string> EarlierChunks::find(uint64_t mark, std::string_view plain, const ChunkPlace& place) const {
  const auto [first, last] = by_mark_.equal_range(mark);
  for (auto at = first; at != last; ++at) {
    std::string packed = read(at->second);
    if (chunk_checksum(packed) != at->second.chunk.checksum) continue;
    std::string_view rest = plain;
    const auto compare = [&](std::string_view piece) {
      if (rest.starts_with(piece)) rest.remove_prefix(piece.size());
    };
    if (try_to([&] { decode_chunk(packed, place, plain.size(), compare); }) && rest.empty()) return packed;
  }
  return std::nullopt;
}

uint64_t chunk_mark(std::string_view plain, std::string_view recipe) {
  Sha256 hash;
  hash.write(recipe);
  for (size_t at = 0; at < plain.size(); at += 4 * kKiB) hash.write(plain.substr(at, 64));
  return chunk_checksum(hash.finish());
}

}  // namespace zludapack
