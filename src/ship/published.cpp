#include "ship/published.hpp"

#include <fmt/format.h>

#include <utility>

#include "python/requirement.hpp"

namespace zludapack::ship {
namespace {

size_t chunk_at(const std::vector<uint64_t>& starts, uint64_t offset) {
  return static_cast<size_t>(std::ranges::upper_bound(starts, offset) - starts.begin()) - 1;
}

class CallbackSink final : public Sink {
 public:
  explicit CallbackSink(std::function<void(std::string_view)> receive) : receive_(std::move(receive)) {}
  void write(std::string_view bytes) override { receive_(bytes); }

 private:
  std::function<void(std::string_view)> receive_;
};

Error wrong_chunk(const bundle::Channel& channel) {
  return {Fault::BadData, "hash-mismatch",
          fmt::format("a part of {} does not match its channel file, so it was not used", channel.parts[0].name),
          "if a new version is just being published, try again in a few minutes; else ask the app's maker"};
}

}  // namespace

/// The tar, as far as its chunks have been fetched. It keeps one decoded, so it is for one thread that reads in order.
class PublishedVersion::PlainStream final : public RandomAccess {
 public:
  explicit PlainStream(const PublishedVersion& version) : version_(version), starts_(version.plain_starts_) {}
  uint64_t size() const override { return starts_.back(); }

  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    size_t done = 0;
    while (done < buffer.size() && offset + done < size()) {
      const size_t chunk = chunk_at(starts_, offset + done);
      if (chunk != decoded_) decode(chunk);
      done += plain_.copy(buffer.data() + done, buffer.size() - done, offset + done - starts_[chunk]);
    }
    return done;
  }

 private:
  void decode(size_t chunk) const {
    decoded_.reset();
    plain_.clear();
    archive::decode_chunk(version_.packed(chunk), {version_.open_.channel.map.chunks.window_bits, starts_[chunk]},
                          starts_[chunk + 1] - starts_[chunk], [&](std::string_view piece) { plain_ += piece; });
    decoded_ = chunk;
  }

  const PublishedVersion& version_;
  const std::vector<uint64_t>& starts_;
  mutable std::optional<size_t> decoded_;
  mutable std::string plain_;
};

PublishedVersion::PublishedVersion(OpenChannel channel, const fetch::Fetcher& fetcher, Reporter& reporter)
    : open_(std::move(channel)), fetcher_(fetcher), reporter_(reporter), plain_(std::make_shared<PlainStream>(*this)) {
  for (const auto& chunk : open_.channel.map.chunks.chunks) {
    packed_starts_.push_back(packed_starts_.back() + chunk.packed_size);
    plain_starts_.push_back(plain_starts_.back() + chunk.plain_size);
  }
}

const bundle::BundleIndex& PublishedVersion::index() {
  if (index_) return *index_;
  const bundle::Channel& channel = open_.channel;
  fetch_chunks({{channel.map.index_offset, channel.map.index_offset + channel.map.index_size}});
  index_text_ = plain_->read(channel.map.index_offset, channel.map.index_size);
  if (sha256_of(index_text_) != channel.map.index_sha256) throw wrong_chunk(channel);
  bundle::BundleIndex index = bundle::parse_index(index_text_);
  if (!index.app || index.app->name != channel.app || index.app->version != channel.version ||
      index.build.rocm != channel.rocm || index.files.size() != channel.map.headers.size())
    throw wrong_chunk(channel);
  // The same rules as for the entries of a bundle that is unpacked whole.
  archive::EntryChecker checker(archive::kBundleLimits);
  for (const auto& file : index.files) checker.add_file(file.path, file.size);
  return index_.emplace(std::move(index));
}

Content PublishedVersion::index_file() {
  index();
  return Content::of_text(index_text_);
}

std::vector<Content> PublishedVersion::fetch(const std::vector<const FileRecord*>& files) {
  const std::vector<FileRecord>& all = index().files;
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    offsets.push_back(end + (uint64_t{512} * open_.channel.map.headers[i]));
    end = offsets.back() + bundle::padded_size(all[i].size);
  }
  if (end > plain_->size()) throw wrong_chunk(open_.channel);
  std::vector<fetch::ByteSpan> ranges;
  std::vector<Content> contents;
  for (const FileRecord* file : files) {
    const uint64_t offset = offsets.at(static_cast<size_t>(file - all.data()));
    if (file->size > 0) ranges.push_back({offset, offset + file->size});
    contents.push_back({file->size, file->sha256,
                        [plain = plain_, offset, size = file->size] { return stream_of(plain, offset, size); }});
  }
  fetch_chunks(ranges);
  return contents;
}

void PublishedVersion::fetch_chunks(const std::vector<fetch::ByteSpan>& plain_ranges) {
  if (url_local_path(open_.url) && !bundle_.file.bytes) {
    const Path first = url_local_path(open_.download_of(open_.channel.parts[0]).url).value();
    bundle_.file.bytes = archive::open_joined(first, "the bundle");
  }
  if (bundle_.file.bytes) return;
  std::set<size_t> lacking;
  for (const auto& [begin, end] : plain_ranges) {
    for (size_t chunk = chunk_at(plain_starts_, begin); plain_starts_[chunk] < end; ++chunk) lacking.insert(chunk);
  }
  const auto& chunks = open_.channel.map.chunks.chunks;
  for (const size_t chunk : lacking) bundle_.cached.push_back(chunks[chunk].sha256);
  std::erase_if(lacking, [&](size_t chunk) {
    Bytes cached;
    if (!kept_at_.contains(chunk)) try_to([&] { cached = fetcher_.cache().open(chunks[chunk].sha256); });
    if (cached) keep(chunk, cached->read(0, archive::kMaxChunkSize));
    return kept_at_.contains(chunk);
  });
  uint64_t total = 0;
  for (const size_t chunk : lacking) total += chunks[chunk].packed_size;
  const std::string label = open_.channel.app + " " + open_.channel.version;
  require_space({{fetcher_.cache().folder(), total}, {temporary_folder(), total}}, "downloading " + label);
  const auto progress = [&, start = downloaded_] {
    reporter_.progress({Phase::Download, label, downloaded_ - start, total});
  };
  for (auto at = lacking.begin(); at != lacking.end();) {
    const size_t first = *at;
    size_t end = first;
    for (; at != lacking.end() && *at == end; ++at) ++end;
    if (!download(first, end, progress)) return fetch_whole();
  }
}

bool PublishedVersion::download(size_t first, size_t end, const std::function<void()>& progress) {
  std::string filling;
  size_t next = first;
  CallbackSink sink([&](std::string_view bytes) {
    downloaded_ += bytes.size();
    progress();
    while (!bytes.empty()) {
      const archive::BrotliChunk& chunk = open_.channel.map.chunks.chunks.at(next);
      const auto piece = bytes.substr(0, chunk.packed_size - filling.size());
      filling += piece;
      bytes.remove_prefix(piece.size());
      if (filling.size() < chunk.packed_size) return;
      if (sha256_of(filling) != chunk.sha256) throw wrong_chunk(open_.channel);
      keep(next, filling);
      fetcher_.cache().store(fetcher_.disk(), chunk.sha256, bytes_of(std::exchange(filling, "")));
      ++next;
    }
  });
  uint64_t part_start = 0;
  for (const auto& part : open_.channel.parts) {
    const uint64_t start = std::exchange(part_start, part_start + part.size);
    const fetch::ByteSpan range{std::clamp(packed_starts_[first], start, part_start) - start,
                                std::clamp(packed_starts_[end], start, part_start) - start};
    if (range.begin < range.end && !fetcher_.read_range(open_.download_of(part), range, sink)) return false;
  }
  return true;
}

void PublishedVersion::fetch_whole() {
  const std::vector<fetch::Download> parts = open_.downloads();
  uint64_t size = 0;
  for (const auto& part : parts) size += part.size.value_or(0);
  reporter_.warn(fmt::format("{} does not send parts of files, so the whole bundle of {} is downloaded",
                             url_host(open_.url), format_size(size)));
  const FetchedBundle whole = fetch_parts(parts, fetcher_);
  bundle_.file = whole.file;
  bundle_.cached.insert(bundle_.cached.end(), whole.cached.begin(), whole.cached.end());
  downloaded_ += size;
}

void PublishedVersion::keep(size_t chunk, std::string_view bytes) {
  kept_at_.emplace(chunk, kept_.size());
  kept_.append(bytes);
}

std::string PublishedVersion::packed(size_t chunk) const {
  const archive::BrotliChunk& wanted = open_.channel.map.chunks.chunks.at(chunk);
  std::string bytes = bundle_.file.bytes ? bundle_.file.bytes->read(packed_starts_[chunk], wanted.packed_size)
                                         : kept_.read(kept_at_.at(chunk), wanted.packed_size);
  if (sha256_of(bytes) != wanted.sha256) throw wrong_chunk(open_.channel);
  return bytes;
}

void PublishedVersion::give_up() { bundle_.give_up(fetcher_); }

OpenChannel open_channel_of(const AppTree& tree, const std::optional<std::string>& from,
                            const fetch::Fetcher& fetcher) {
  const std::string name = bundle::channel_name(tree.identity.name, tree.index.build.rocm);
  if (!from && tree.app().updates.empty())
    throw usage_error(tree.app().label() + " does not say where its updates are",
                      to_pass("name its channel file with", {"--from", name}));
  const std::string url = from ? url_of_typed(*from) : url_below(tree.app().updates, name);
  if (!names_channel(url))
    throw usage_error("--from takes a channel file", fmt::format("name {}, which lies beside the bundle", name));
  OpenChannel open = open_channel(url, {tree.identity.key}, fetcher);
  const bundle::Channel& channel = open.channel;
  if (channel.app == tree.identity.name && channel.rocm == tree.index.build.rocm) return open;
  throw Error(Fault::Unsuitable, "wrong-channel",
              fmt::format("the channel is for {} on ROCm {}, and this is {} on ROCm {}", channel.app, channel.rocm,
                          tree.identity.name, tree.index.build.rocm),
              to_pass("name this app's own with", {"--from", name}));
}

bool has_moved_on(const OpenChannel& channel, const AppTree& tree, const fetch::Fetcher& fetcher) {
  Digest now = channel.channel.parts[0].sha256;
  try_to([&] { now = open_channel_of(tree, channel.url, fetcher).channel.parts[0].sha256; });
  return now != channel.channel.parts[0].sha256;
}

bool offers_update(const bundle::Channel& channel, const AppTree& tree, bool allows_downgrade) {
  const auto order =
      python::PackageVersion::parse(channel.version) <=> python::PackageVersion::parse(tree.app().version);
  if (std::is_eq(order) && channel.map.index_sha256 != tree.index_sha256) {
    throw Error(Fault::Unsuitable, "same-version",
                fmt::format("the channel has {} too, but with other files", tree.app().label()),
                "ask the app's maker to give it a new version");
  }
  if (std::is_lt(order) && !allows_downgrade) {
    throw Error(Fault::Unsuitable, "older-version",
                fmt::format("the channel has {} {}, which is older than your {}", channel.app, channel.version,
                            tree.app().version),
                to_pass("if you do want to go back to it, pass", {"--allow-downgrade"}));
  }
  return std::is_neq(order);
}

}  // namespace zludapack::ship
