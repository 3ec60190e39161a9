#include "bundle/writer.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "util/embedded.hpp"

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
  return path.below(app_folder()) || path.str() == kNoticesName ? "5" : "1";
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
        index_(index),
        recipe_(fmt::format("{} {} {}", program_version(), settings.mtime, brotli_.recipe())) {}

  bool knows_runs() const { return earlier_ != nullptr && !earlier_->map.runs.empty(); }

  /// `hashes` need to be filled in only if it `knows_runs`.
  void add_run(std::span<const PlacedFile> files, std::span<Digest> hashes, bool then_cut) {
    std::vector<uint32_t>& headers = written_.map.headers;
    const uint64_t reach = brotli_.place().reach();
    std::vector<std::vector<RelPath>> folders;
    for (const auto& placed : files) folders.push_back(archive_.admit(*placed.file));
    const auto fingerprint = [&] {
      Sha256 hash;
      hash.write(fmt::format("{} {}", recipe_, reach));
      for (size_t i = 0; i < files.size(); ++i)
        hash.write(fmt::format("\n{} {} {}", hashes[i].hex(), folders[i].size(), files[i].file->path.str()));
      return hash.finish();
    };
    Run run{.first_chunk = brotli_.chunk_count(), .first_file = headers.size()};
    if (const Run* known = knows_runs() ? known_run(fingerprint()) : nullptr) {
      for (size_t i = 0; i < known->chunk_count; ++i) brotli_.repeat(earlier_->chunks.all().at(known->first_chunk + i));
      for (size_t i = 0; i < files.size(); ++i) {
        headers.push_back(earlier_->map.headers.at(known->first_file + i));
        advance_(files[i].file->content.size);
      }
    } else {
      for (size_t i = 0; i < files.size(); ++i) hashes[i] = write_file(folders[i], *files[i].file);
      if (then_cut) cut();
    }
    for (size_t i = 0; i < files.size(); ++i) index_.add({files[i].file->path, files[i].file->content.size, hashes[i]});
    run.chunk_count = brotli_.chunk_count() - run.first_chunk;
    if (then_cut && brotli_.chunk_count() < kMaxCuts) written_.map.runs.emplace(fingerprint(), run);
  }

  WrittenBundle finish(bool index_apart) {
    if (index_apart) brotli_.cut();
    const FileRecord index = archive_.add({RelPath(std::string(kIndexName)), index_.finish()});
    written_.map.index_offset = brotli_.written() - padded_size(index.size);
    written_.map.index_size = index.size;
    written_.map.index_sha256 = index.sha256;
    archive_.finish();
    if (!is_brotli_) return {};
    written_.map.chunks = brotli_.finish();
    written_.reused = brotli_.reused();
    return std::move(written_);
  }

 private:
  const Run* known_run(const Digest& fingerprint) const {
    const auto run = earlier_->map.runs.find(fingerprint);
    const bool fits = run != earlier_->map.runs.end() && brotli_.chunk_count() + run->second.chunk_count < kMaxCuts;
    return fits ? &run->second : nullptr;
  }

  Digest write_file(const std::vector<RelPath>& folders, const FileEntry& file) {
    if (brotli_.uncut() >= 8 * kMiB) cut();
    const uint64_t start = brotli_.written();
    const Digest digest = archive_.write(folders, file, advance_).sha256;
    written_.map.headers.push_back(
        static_cast<uint32_t>((brotli_.written() - start - padded_size(file.content.size)) / 512));
    return digest;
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
  std::string recipe_;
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

WrittenBundle write_bundle(Sink& out, const BundleContents& contents, const BundleSettings& settings,
                           const EarlierBundle* earlier, const std::function<void(uint64_t, uint64_t)>& progress) {
  const uint64_t total = contents.files.total_size();
  uint64_t done = 0;
  BundleWriter writer(out, contents.index, settings, earlier, [&](size_t size) { progress(done += size, total); });
  const std::vector<PlacedFile> order = order_of(contents);
  std::vector<Digest> hashes(order.size());
  parallel_for(writer.knows_runs() ? order.size() : 0, settings.jobs, [&](size_t i) {
    check_interrupt();
    hashes[i] = order[i].file->content.digest();
  });
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::ranges::find_if(first + 1, order.end(), &PlacedFile::starts_chunk);
    writer.add_run({first, end}, std::span(hashes).subspan(static_cast<size_t>(first - order.begin())),
                   contents.index.is_runtime);
    first = end;
  }
  return writer.finish(contents.index.is_runtime);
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
