#include "install/store.hpp"

#include "archive/writer.hpp"
#include "base/error.hpp"
#include "base/spool.hpp"
#include "install/state.hpp"

namespace zludapack {

RelPath store_path(const Digest& digest) { return state_path("store") / (digest.hex() + ".tar.zst"); }

Content store_copy(const Content& content) {
  const auto spool = std::make_shared<Spool>();
  SpoolSink sink(*spool);
  Sha256 hash(&sink);
  ArchiveWriter archive(hash, {.container = Container::TarZst, .level = 1, .jobs = 0});
  archive.add({RelPath("file"), content});
  archive.finish();
  return Content::of_bytes(spool, hash.finish());
}

std::optional<Content> open_stored(const Path& root, const FileRecord& file) {
  const Path path = root / store_path(file.sha256);
  if (inspect(path).kind != FileKind::File) return std::nullopt;
  try {
    const FileSet files = load_archive(open_file(path), path.display(), {1, file.size, file.size});
    if (!files.empty() && (*files.begin()).content.sha256 == file.sha256) return (*files.begin()).content;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
  }
  return std::nullopt;
}

}  // namespace zludapack
