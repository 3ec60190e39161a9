#include "bundle/writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "archive/brotli_writer.hpp"
#include "archive/writer.hpp"
#include "base/error.hpp"
#include "bundle/order.hpp"

namespace zludapack {
namespace {

/// Passes bytes on, and while it has a spool keeps a copy there.
class Tap final : public Sink {
 public:
  explicit Tap(Sink& out) : out_(out) {}
  void write(std::string_view bytes) override {
    out_.write(bytes);
    if (spool) spool->append(bytes);
  }
  std::shared_ptr<Spool> spool;

 private:
  Sink& out_;
};

ArchiveSettings archive_settings(const BundleSettings& settings) {
  const Container container = settings.format == "tar.br"    ? Container::Tar
                              : settings.format == "tar.gz"  ? Container::TarGz
                              : settings.format == "tar.zst" ? Container::TarZst
                                                             : Container::Zip;
  return {container, quality_for(settings), settings.jobs, settings.mtime};
}

}  // namespace

void write_bundle(Sink& out, const BundleContents& contents, const BundleSettings& settings, CompressedStart* start,
                  const std::function<void(uint64_t, uint64_t)>& progress) {
  const bool is_brotli = settings.format == "tar.br";
  const bool reuses = is_brotli && start != nullptr && start->bytes;
  Tap tap(out);
  BrotliWriter brotli(tap, {.quality = quality_for(settings), .jobs = settings.jobs},
                      reuses ? start->chunks : std::vector<BrotliChunk>());
  ArchiveWriter archive(is_brotli ? brotli : out, archive_settings(settings));

  BundleIndex index = contents.index;
  index.files.reserve(contents.common.size() + contents.own.size());
  const uint64_t total = (reuses ? 0 : contents.common.total_size()) + contents.own.total_size();
  uint64_t done = 0;
  const auto add = [&](const FileEntry& file) {
    index.files.push_back(archive.add(file, [&](size_t size) { progress(done += size, total); }));
  };

  if (reuses) {
    copy(*stream_of(start->bytes), out);
    for (const FileEntry* file : packing_order(contents.common)) {
      index.files.push_back({file->path, file->content.size, start->digests.at(index.files.size())});
      archive.assume(index.files.back());
    }
  } else {
    if (is_brotli && start != nullptr) tap.spool = std::make_shared<Spool>(kMiB);
    for (const FileEntry* file : packing_order(contents.common)) add(*file);
    brotli.cut();
    if (tap.spool) {
      start->chunks = brotli.flush();
      start->bytes = std::exchange(tap.spool, nullptr);
      for (const auto& file : index.files) start->digests.push_back(file.sha256);
    }
  }
  for (const auto& file : contents.own) add(file);
  std::ranges::sort(index.files, {}, &FileRecord::path);
  archive.add({RelPath(std::string(kIndexName)), format_index(index)});
  archive.finish();
  if (is_brotli) brotli.finish();
}

void write_zip(Sink& out, const std::vector<FileEntry>& files, const BundleSettings& settings) {
  ArchiveWriter archive(out, archive_settings(settings));
  for (const auto& file : files) archive.add(file);
  archive.finish();
}

int quality_for(const BundleSettings& settings) {
  struct Range {
    int least, usual, most;
  };
  const Range range = settings.format == "tar.br"    ? Range{0, 5, 11}
                      : settings.format == "tar.zst" ? Range{1, 9, 19}
                                                     : Range{1, 6, 9};
  const int quality = settings.quality.value_or(range.usual);
  if (quality < range.least || quality > range.most) {
    throw usage_error(fmt::format("{} has no quality {}", settings.format, quality),
                      fmt::format("give --quality a number from {} to {}", range.least, range.most));
  }
  return quality;
}

}  // namespace zludapack
