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

  IndexWriter index(contents.index);
  const uint64_t total = (reuses ? 0 : contents.common.total_size()) + contents.own.total_size();
  uint64_t done = 0;
  const auto add = [&](const FileEntry& file) {
    const FileRecord record = archive.add(file, [&](size_t size) { progress(done += size, total); });
    index.add(record);
    return record.sha256;
  };

  const auto common = packing_order(contents.common);
  if (reuses) {
    copy(*stream_of(start->bytes), out);
    for (size_t i = 0; i < common.size(); ++i) {
      const FileRecord record{common[i]->path, common[i]->content.size, start->digests.at(i)};
      archive.assume(record);
      index.add(record);
    }
  } else {
    if (is_brotli && start != nullptr) tap.spool = std::make_shared<Spool>(kMiB);
    std::vector<Digest> digests;
    digests.reserve(common.size());
    for (const FileEntry* file : common) digests.push_back(add(*file));
    brotli.cut();
    if (tap.spool) {
      auto chunks = brotli.flush();
      *start = {std::exchange(tap.spool, nullptr), std::move(chunks), std::move(digests)};
    }
  }
  for (const auto& file : contents.own) add(file);
  archive.add({RelPath(std::string(kIndexName)), index.finish()});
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
