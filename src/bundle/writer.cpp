#include "bundle/writer.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"

namespace zludapack::bundle {
namespace {

constexpr uint64_t kUsualChunkSize = 4 * kMiB;

/// Python comes first, since the stream's start cannot be reused once it has shifted. The app changes most, and is
/// last.
std::string group_of(const RelPath& path) {
  if (const auto inside = path.below(python::bundled_site_packages()))
    return "2" + inside->key().substr(0, inside->key().find_first_of("/.-"));
  if (path.str().starts_with('.')) return "3";
  if (path.below(zluda_folder())) return "4";
  return path.below(app_folder()) ? "5" : "1";
}

/// Within a group: Python's modules, each beside its cached bytecode, and then the rest by extension and name.
std::string sort_key(const RelPath& path) {
  const std::string name = lower(path.name());
  const std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  // No name holds a control character, so modules come first.
  if (extension == ".py" || extension == ".pyc" || extension == ".pyi")
    return "\1" + replace_all(path.key(), "__pycache__/", "");
  // Packages bring their own copies of one DLL.
  return extension + "\2" + name;
}

/// A throw of dice that the path decides, with odds that grow with the size. A large file always wins.
bool ends_chunk(const FileEntry& file) {
  return archive::chunk_checksum(file.path.str()) % kUsualChunkSize < file.content.size;
}

/// An overlay is too small to gain from reuse, and stays in the order of its paths.
std::vector<PlacedFile> order_of(const BundleContents& contents) {
  if (contents.index.is_runtime) return packing_order(contents.files);
  std::vector<PlacedFile> order;
  for (const auto& file : contents.files) order.push_back({&file, false});
  return order;
}

archive::ArchiveSettings archive_settings(const BundleSettings& settings) {
  const archive::Container container = settings.format == "tar.br"    ? archive::Container::Tar
                                       : settings.format == "tar.gz"  ? archive::Container::TarGz
                                       : settings.format == "tar.zst" ? archive::Container::TarZst
                                                                      : archive::Container::Zip;
  return {container, quality_for(settings), settings.jobs, settings.mtime};
}

/// Past this many chunks, only their size cuts them.
constexpr size_t kMaxCuts = archive::kMaxChunks / 2;

class BundleWriter {
 public:
  BundleWriter(Sink& out, const BundleIndex& index, const BundleSettings& settings, const EarlierBundle* earlier,
               std::function<void(size_t)> advance)
      : is_brotli_(settings.format == "tar.br"),
        earlier_(is_brotli_ ? earlier : nullptr),
        advance_(std::move(advance)),
        brotli_(out, {.quality = quality_for(settings), .jobs = settings.jobs},
                earlier_ != nullptr ? &earlier_->chunks : nullptr),
        archive_(is_brotli_ ? brotli_ : out, archive_settings(settings)),
        index_(index) {}

  void add_run(std::span<const PlacedFile> files, bool then_cut) {
    // With the settings, this is all that the run's chunks depend on.
    std::string traits = std::to_string(brotli_.place().reach());
    std::vector<std::vector<RelPath>> folders;
    for (const auto& placed : files) {
      folders.push_back(archive_.admit(*placed.file));
      traits += fmt::format(" {} {}", fmt::ptr(placed.file), folders.back().size());
    }
    const Digest fingerprint = sha256_of(traits);
    WrittenRuns::Run run{.first_chunk = brotli_.chunk_count()};
    if (const auto* known = known_run(fingerprint)) {
      for (size_t i = 0; i < known->chunk_count; ++i) brotli_.repeat(earlier_->runs.chunks[known->first_chunk + i]);
      for (const auto& placed : files) advance_(placed.file->content.size);
      run.files = known->files;
    } else {
      for (size_t i = 0; i < files.size(); ++i) run.files.push_back(write_file(folders[i], *files[i].file));
      if (then_cut) cut();
    }
    for (size_t i = 0; i < files.size(); ++i) {
      index_.add({files[i].file->path, files[i].file->content.size, run.files[i].first});
      written_.map.headers.push_back(run.files[i].second);
    }
    run.chunk_count = brotli_.chunk_count() - run.first_chunk;
    if (brotli_.chunk_count() < kMaxCuts) written_.runs.by_fingerprint.emplace(fingerprint, std::move(run));
  }

  WrittenBundle finish(FileSet files, bool index_apart) {
    if (index_apart) brotli_.cut();
    const FileRecord index = archive_.add({RelPath(std::string(kIndexName)), index_.finish()});
    written_.map.index_offset = brotli_.written() - padded_size(index.size);
    written_.map.index_size = index.size;
    written_.map.index_sha256 = index.sha256;
    archive_.finish();
    if (!is_brotli_) return {};
    written_.map.chunks = brotli_.finish();
    written_.reused = brotli_.reused();
    written_.runs.chunks = brotli_.chunks();
    written_.runs.files = std::move(files);
    return std::move(written_);
  }

 private:
  const WrittenRuns::Run* known_run(const Digest& fingerprint) const {
    if (earlier_ == nullptr || !earlier_->runs.by_fingerprint.contains(fingerprint)) return nullptr;
    const auto& run = earlier_->runs.by_fingerprint.at(fingerprint);
    return brotli_.chunk_count() + run.chunk_count < kMaxCuts ? &run : nullptr;
  }

  std::pair<Digest, uint32_t> write_file(const std::vector<RelPath>& folders, const FileEntry& file) {
    if (brotli_.uncut() >= 8 * kMiB) cut();
    const uint64_t start = brotli_.written();
    const Digest digest = archive_.write(folders, file, advance_).sha256;
    return {digest, static_cast<uint32_t>((brotli_.written() - start - padded_size(file.content.size)) / 512)};
  }

  void cut() {
    if (brotli_.chunk_count() < kMaxCuts) brotli_.cut();
  }

  bool is_brotli_;
  const EarlierBundle* earlier_;
  std::function<void(size_t)> advance_;
  archive::BrotliWriter brotli_;
  archive::ArchiveWriter archive_;
  IndexWriter index_;
  WrittenBundle written_;
};

}  // namespace

std::vector<PlacedFile> packing_order(const FileSet& files) {
  std::vector<std::pair<std::string, const FileEntry*>> keyed;
  keyed.reserve(files.size());
  for (const auto& file : files) keyed.emplace_back(group_of(file.path) + "\1" + sort_key(file.path), &file);
  std::ranges::stable_sort(keyed, {}, &decltype(keyed)::value_type::first);
  std::vector<PlacedFile> order;
  order.reserve(keyed.size());
  std::string_view last_group;
  for (const auto& [key, file] : keyed) {
    const std::string_view group = std::string_view(key).substr(0, key.find('\1'));
    order.push_back(
        {file, group != last_group || file->content.size >= kUsualChunkSize || ends_chunk(*order.back().file)});
    last_group = group;
  }
  return order;
}

WrittenBundle write_bundle(Sink& out, BundleContents contents, const BundleSettings& settings,
                           const EarlierBundle* earlier, const std::function<void(uint64_t, uint64_t)>& progress) {
  const uint64_t total = contents.files.total_size();
  uint64_t done = 0;
  BundleWriter writer(out, contents.index, settings, earlier, [&](size_t size) { progress(done += size, total); });
  const std::vector<PlacedFile> order = order_of(contents);
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::ranges::find_if(first + 1, order.end(), &PlacedFile::starts_chunk);
    writer.add_run({first, end}, contents.index.is_runtime);
    first = end;
  }
  return writer.finish(std::move(contents.files), contents.index.is_runtime);
}

void write_zip(Sink& out, const std::vector<FileEntry>& files, const BundleSettings& settings) {
  archive::ArchiveWriter archive(out, archive_settings(settings));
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

}  // namespace zludapack::bundle
