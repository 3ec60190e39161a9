#include "install/store.hpp"

#include "archive/brotli_reader.hpp"
#include "archive/brotli_writer.hpp"
#include "base/error.hpp"
#include "base/spool.hpp"
#include "install/state.hpp"

namespace zludapack {

RelPath store_path(const Digest& digest) { return state_path("store") / (digest.hex() + ".br"); }

Content store_copy(const Content& content, const std::string& name) {
  const auto spool = std::make_shared<Spool>();
  SpoolSink sink(*spool);
  Sha256 hash(&sink);
  BrotliWriter brotli(hash, {.quality = 1, .chunk_size = std::clamp<uint64_t>(content.size, 1, 4 * kMiB)});
  content.copy_to(brotli, name);
  brotli.finish();
  return {spool->size(), hash.finish(), [spool] { return stream_of(spool); }};
}

std::optional<Content> open_stored(const Path& root, const FileRecord& file) {
  const Path path = root / store_path(file.sha256);
  if (inspect(path).kind != FileKind::File) return std::nullopt;
  Content content{file.size, file.sha256, [path] { return read_brotli(open_file(path), 1); }};
  try {
    if (sha256_of(*content.open()) == file.sha256) return content;
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
  }
  return std::nullopt;
}

}  // namespace zludapack
