#include "archive/brotli.hpp"

#include "error/error.hpp"

namespace zludapack::archive {
namespace {

constexpr std::string_view kMagic = "ZLUDAIX1";
constexpr std::string_view kMarksMagic = "ZLUDAMK1";
constexpr size_t kRowSize = 16;
constexpr size_t kFooterSize = 4 + 1 + 8 + kMagic.size() + 1;

/// RFC 7932, section 9.2: not last, no data, then the length of what is to be skipped.
std::string metadata_header(size_t length) {
  const size_t width = length <= 0x100 ? 1 : length <= 0x10000 ? 2 : 3;
  return to_little_endian(0b0110U | (width << 4U) | ((length - 1) << 6U), width + 1);
}

/// One wrong byte still counts, so that damage cannot switch the checksums off.
bool resembles_magic(std::string_view bytes) {
  size_t wrong = 0;
  for (size_t i = 0; i < kMagic.size(); ++i) wrong += bytes[i] != kMagic[i] ? 1 : 0;
  return wrong <= 1;
}

}  // namespace

uint64_t chunk_checksum(const Digest& sha256) {
  return from_little_endian({reinterpret_cast<const char*>(sha256.bytes.data()), 8});
}

std::string end_of_stream(const BrotliIndex& index) {
  std::string body;
  for (const auto& chunk : index.chunks) {
    body += to_little_endian(chunk.packed_size, 4) + to_little_endian(chunk.plain_size, 4) +
            to_little_endian(chunk.checksum, 8);
  }
  body += to_little_endian(index.chunks.size(), 4) + to_little_endian(static_cast<uint64_t>(index.window_bits), 1);
  body += to_little_endian(chunk_checksum(body), 8) + std::string(kMagic);
  return metadata_header(body.size()) + body + '\x03';
}

std::optional<BrotliIndex> read_brotli_index(const RandomAccess& stream) {
  if (stream.size() < kFooterSize) return std::nullopt;
  const std::string footer = stream.read(stream.size() - kFooterSize, kFooterSize);
  if (footer.size() != kFooterSize || !resembles_magic(footer.substr(13))) return std::nullopt;

  const auto require = [](bool condition) {
    if (!condition) throw bad_archive("its list of chunks is damaged, or does not fit its size");
  };
  const uint64_t count = from_little_endian(footer.substr(0, 4));
  BrotliIndex index{static_cast<unsigned char>(footer[4]), {}};
  require(count <= kMaxChunks && (count * kRowSize) + kFooterSize <= stream.size());
  require(index.window_bits >= 18 && index.window_bits <= 24);
  const std::string rows = stream.read(stream.size() - kFooterSize - (count * kRowSize), count * kRowSize);
  uint64_t packed = 0;
  for (std::string_view row = rows; row.size() >= kRowSize; row.remove_prefix(kRowSize)) {
    const BrotliChunk chunk{static_cast<uint32_t>(from_little_endian(row.substr(0, 4))),
                            static_cast<uint32_t>(from_little_endian(row.substr(4, 4))),
                            from_little_endian(row.substr(8, 8))};
    require(chunk.packed_size <= kMaxChunkSize && chunk.plain_size <= kMaxChunkSize && chunk.plain_size > 0);
    packed += chunk.packed_size;
    index.chunks.push_back(chunk);
  }
  const std::string end = end_of_stream(index);
  require(stream.read(packed, end.size() + 1) == end);
  return index;
}

std::string marks_block(const std::vector<uint64_t>& marks) {
  std::string body;
  for (const uint64_t mark : marks) body += to_little_endian(mark, 8);
  body += kMarksMagic;
  return metadata_header(body.size()) + body;
}

std::vector<uint64_t> read_marks(const RandomAccess& stream, const BrotliIndex& index) {
  uint64_t end = 0;
  for (const auto& chunk : index.chunks) end += chunk.packed_size;
  const size_t size = 8 * index.chunks.size();
  const std::string body = stream.read(end - std::min<uint64_t>(size, end), size);
  std::vector<uint64_t> marks;
  if (!body.ends_with(kMarksMagic)) return marks;
  for (size_t at = 0; at + 8 < size; at += 8) marks.push_back(from_little_endian(body.substr(at, 8)));
  return marks;
}

}  // namespace zludapack::archive
