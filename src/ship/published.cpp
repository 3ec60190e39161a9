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

PublishedVersion::PublishedVersion(OpenChannel channel, const fetch::Fetcher& fetcher, fetch::Cache staged)
    : open_(std::move(channel)),
      fetcher_(fetcher),
      reporter_(fetcher.reporter()),
      staged_(std::move(staged)),
      plain_(std::make_shared<PlainStream>(*this)) {
  for (const auto& chunk : open_.channel.map.chunks.chunks) {
    packed_starts_.push_back(packed_starts_.back() + chunk.packed_size);
    plain_starts_.push_back(plain_starts_.back() + chunk.plain_size);
  }
}

fetch::ByteSpan PublishedVersion::index_range() const {
  return {open_.channel.map.index_offset, open_.channel.plain_size()};
}

bool PublishedVersion::can_be_read_in_parts() { return fetch_chunks({index_range()}); }

const bundle::BundleIndex& PublishedVersion::index() {
  if (index_) return *index_;
  const bundle::Channel& channel = open_.channel;
  if (!can_be_read_in_parts()) fetch_whole();
  index_text_ = plain_->read(channel.map.index_offset, channel.map.index_size);
  if (sha256_of(index_text_) != channel.map.index_sha256) throw wrong_chunk(channel);
  bundle::BundleIndex index = bundle::parse_index(index_text_);
  if (!index.app || index.app->name != channel.app || index.app->version != channel.version ||
      index.app->variant.name != channel.variant || index.files.size() != channel.map.headers.size())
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

std::vector<fetch::ByteSpan> PublishedVersion::ranges_of(const std::vector<const FileRecord*>& files) {
  const std::vector<FileRecord>& all = index().files;
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    offsets.push_back(end + (uint64_t{512} * open_.channel.map.headers[i]));
    end = offsets.back() + bundle::padded_size(all[i].size);
  }
  if (end > plain_->size()) throw wrong_chunk(open_.channel);
  std::vector<fetch::ByteSpan> ranges;
  for (const FileRecord* file : files) {
    const uint64_t offset = offsets.at(static_cast<size_t>(file - all.data()));
    ranges.push_back({offset, offset + file->size});
  }
  return ranges;
}

std::vector<Content> PublishedVersion::fetch(const std::vector<const FileRecord*>& files) {
  const std::vector<fetch::ByteSpan> ranges = ranges_of(files);
  if (!fetch_chunks(ranges)) fetch_whole();
  std::vector<Content> contents;
  contents.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    contents.push_back({files[i]->size, files[i]->sha256, [plain = plain_, range = ranges[i]] {
                          return stream_of(plain, range.begin, range.end - range.begin);
                        }});
  }
  return contents;
}

uint64_t PublishedVersion::bytes_to_fetch(const std::vector<const FileRecord*>& files) {
  uint64_t size = 0;
  for (const size_t chunk : find_lacking(ranges_of(files))) size += open_.channel.map.chunks.chunks[chunk].packed_size;
  return url_local_path(open_.url) ? 0 : size;
}

void PublishedVersion::stage() const {
  for (const size_t chunk : wanted_)
    staged_.store(fetcher_.disk(), open_.channel.map.chunks.chunks[chunk].sha256, bytes_of(packed(chunk)));
}

std::set<size_t> PublishedVersion::find_lacking(const std::vector<fetch::ByteSpan>& plain_ranges) {
  std::set<size_t> lacking;
  for (const auto& [begin, end] : plain_ranges) {
    for (size_t chunk = chunk_at(plain_starts_, begin); begin < end && plain_starts_[chunk] < end; ++chunk)
      lacking.insert(chunk);
  }
  wanted_.insert(lacking.begin(), lacking.end());
  if (bundle_.file.bytes) return {};
  const auto& chunks = open_.channel.map.chunks.chunks;
  for (const size_t chunk : lacking) bundle_.cached.push_back(chunks[chunk].sha256);
  std::erase_if(lacking, [&](size_t chunk) {
    for (const fetch::Cache* cache : {&std::as_const(staged_), &fetcher_.cache()}) {
      Bytes cached;
      if (!kept_at_.contains(chunk)) try_to([&] { cached = cache->open(chunks[chunk].sha256); });
      if (cached) keep(chunk, cached->read(0, archive::kMaxChunkSize));
    }
    return kept_at_.contains(chunk);
  });
  return lacking;
}

bool PublishedVersion::fetch_chunks(const std::vector<fetch::ByteSpan>& plain_ranges) {
  const std::set<size_t> lacking = find_lacking(plain_ranges);
  if (lacking.empty()) return true;
  if (const auto first = url_local_path(open_.download_of(open_.channel.parts[0]).url)) {
    bundle_.file.bytes = archive::open_joined(*first, "the bundle");
    return true;
  }
  const auto& chunks = open_.channel.map.chunks.chunks;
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
    if (!download(first, end, progress)) return false;
  }
  return true;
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
      if (fetcher_.settings().fill_cache) fetcher_.cache().store(fetcher_.disk(), chunk.sha256, bytes_of(filling));
      filling.clear();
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
  const uint64_t size = open_.channel.packed_size();
  reporter_.warn(fmt::format("{} does not send parts of files, so the whole bundle of {} is downloaded",
                             url_host(open_.url), format_size(size)));
  const FetchedBundle whole = fetch_parts(open_.downloads(), fetcher_);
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

OpenChannel open_channel_of(const AppTree& tree, const fetch::PublicKeys& keys, const ChannelRequest& request,
                            const fetch::Fetcher& fetcher) {
  const std::string& app = tree.identity.name;
  const bool is_open = request.variant == kAuto;
  const std::string variant = is_open ? "" : request.variant.value_or(tree.app().variant.name);
  std::string channel = request.channel.value_or(tree.subscription.channel);
  const auto name = [&] { return bundle::channel_file_name(app, variant, channel); };
  if (!request.from && tree.app().updates.empty())
    throw usage_error(tree.app().label() + " does not say where its updates are",
                      to_pass("name its channel file with", {"--from", name()}));
  // A maker takes a beta's files away once it has become the stable version.
  if (!request.from && !request.channel && channel != bundle::kStableChannel &&
      !read_small_file(url_below(tree.app().updates, name()), fetcher))
    channel = bundle::kStableChannel;
  const std::string url = request.from ? url_of_typed(*request.from) : url_below(tree.app().updates, name());
  if (!names_channel(url))
    throw usage_error("--from takes a channel file", fmt::format("name {}, which lies beside the bundle", name()));
  const auto choose = [&](const Release& release) {
    return is_open ? request.choose(release) : release.open(variant, fetcher);
  };
  OpenChannel open = open_channel(url, {keys}, fetcher, choose);
  const bundle::Channel& found = open.channel;
  if (found.app == app && (is_open || found.variant == variant) &&
      (found.name == channel || found.name == bundle::kStableChannel))
    return open;
  throw Error(Fault::Unsuitable, "wrong-channel",
              fmt::format("the channel is for {} as {} on {}, and this is {} as {} on {}", found.app, found.variant,
                          found.name, app, tree.app().variant.name, channel),
              to_pass("name this app's own with", {"--from", name()}));
}

bool has_moved_on(const OpenChannel& channel, const fetch::PublicKeys& keys, const fetch::Fetcher& fetcher) {
  Digest now = channel.channel.parts[0].sha256;
  try_to([&] { now = open_channel(channel.url, {keys}, fetcher).channel.parts[0].sha256; });
  return now != channel.channel.parts[0].sha256;
}

bool offers_update(const bundle::Channel& channel, const AppTree& tree, bool allows_downgrade) {
  const auto order =
      python::PackageVersion::parse(channel.version) <=> python::PackageVersion::parse(tree.app().version);
  const bool is_other_variant = channel.variant != tree.app().variant.name;
  if (std::is_eq(order) && !is_other_variant && channel.map.index_sha256 != tree.index_sha256) {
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
  return std::is_neq(order) || is_other_variant;
}

}  // namespace zludapack::ship
