#include "ship/first_download.hpp"

#include "fetch/arrival.hpp"

namespace zludapack::ship {
namespace {

/// The parts, fetched one after another and joined. The list of chunks at the stream's end comes from the channel, so
/// each chunk is held against the signed one before it is decoded.
class ArrivingBundle final : public RandomAccess {
 public:
  ArrivingBundle(const OpenChannel& open, const fetch::Fetcher& fetcher)
      : parts_(open.downloads()),
        fetcher_(fetcher),
        end_(archive::end_of_stream(open.channel.map.chunks)),
        size_(open.channel.packed_size()) {}

  uint64_t size() const override { return size_; }

  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    size_t done = 0;
    while (done < buffer.size() && offset + done < size_) done += read_some(offset + done, buffer.subspan(done));
    return done;
  }

  bool is_downloading() const {
    const std::scoped_lock lock(mutex_);
    return arrivals_.size() < parts_.size() || !arrivals_.back()->has_ended();
  }

  /// Throws what a download threw. Null unless the bytes that were read are not the verified ones.
  Bytes finish() const {
    std::vector<Bytes> verified;
    bool has_read_others = false;
    for (size_t i = 0; i < parts_.size(); ++i) {
      verified.push_back(arrival(i)->wait().bytes);
      has_read_others = has_read_others || (arrival(i)->size() > 0 && !arrival(i)->has_read_verified_file());
    }
    return has_read_others ? archive::joined(std::move(verified)) : nullptr;
  }

 private:
  /// Also starts the one after the last that has ended.
  std::shared_ptr<fetch::Arrival> arrival(size_t part) const {
    const std::scoped_lock lock(mutex_);
    while (arrivals_.size() < parts_.size() && (arrivals_.size() <= part || arrivals_.back()->has_ended())) {
      arrivals_.push_back(std::make_shared<fetch::Arrival>(fetcher_, parts_[arrivals_.size()]));
      arrivals_.back()->stop_skipping_ahead();
      arrivals_.back()->watch();
    }
    return arrivals_[part];
  }

  size_t read_some(uint64_t offset, std::span<char> buffer) const {
    const uint64_t chunks_end = size_ - std::min<uint64_t>(end_.size(), size_);
    if (offset >= chunks_end) return end_.copy(buffer.data(), buffer.size(), offset - chunks_end);
    buffer = buffer.first(std::min<uint64_t>(buffer.size(), chunks_end - offset));
    size_t part = 0;
    while (offset >= parts_.at(part).size.value()) offset -= parts_[part++].size.value();
    const auto source = arrival(part);
    const size_t size = source->is_worth_reading_early() ? source->read_at(offset, buffer)
                                                         : source->wait().bytes->read_at(offset, buffer);
    if (size == 0) throw bad_archive("it is cut off");
    return size;
  }

  std::vector<fetch::Download> parts_;
  const fetch::Fetcher& fetcher_;
  std::string end_;
  uint64_t size_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<fetch::Arrival>> arrivals_;
};

/// One bar is enough, and the download's is the one that can stall.
class AfterDownload final : public Reporter {
 public:
  AfterDownload(const ArrivingBundle& bundle, Reporter& shown) : bundle_(bundle), shown_(shown) {}
  void progress(const Progress& progress) override {
    if (!bundle_.is_downloading()) shown_.progress(progress);
  }
  void saved(const Path& root, const Strings& paths, bool is_dry_run) override {
    shown_.saved(root, paths, is_dry_run);
  }

 private:
  const ArrivingBundle& bundle_;
  Reporter& shown_;
};

bundle::BundleSummary unpack_as_it_arrives(const OpenChannel& open, const Path& folder, unsigned jobs,
                                           const fetch::Fetcher& fetcher) {
  const auto arriving = std::make_shared<ArrivingBundle>(open, fetcher);
  bundle::BundleFile file{.bytes = arriving, .name = open.channel.parts[0].name, .is_trusted = true};
  file.confirm = [&] {
    if (arriving->finish()) throw bad_archive("its download has started again");
  };
  try {
    AfterDownload reporter(*arriving, fetcher.reporter());
    return unpack_bundle(fetcher.disk(), file, folder, jobs, reporter);
  } catch (const Error& error) {
    // Whatever is wrong with bytes that are not verified, the whole file has the last word.
    const Bytes verified = error.fault() == Fault::BadData ? arriving->finish() : nullptr;
    if (!verified) throw;
    fetcher.reporter().detail("Unpacking it again, from the verified download");
    return unpack_bundle(fetcher.disk(), {verified, file.name, true}, folder, jobs, fetcher.reporter());
  }
}

}  // namespace

std::vector<SpaceNeed> space_to_unpack(const OpenChannel& open, const Path& folder, const fetch::Fetcher& fetcher) {
  uint64_t to_fetch = 0;
  for (const auto& part : url_local_path(open.url) ? std::vector<fetch::Download>() : open.downloads())
    to_fetch += fetcher.bytes_to_fetch(part).value_or(0);
  return {{folder, open.channel.plain_size()}, {fetcher.cache().folder(), to_fetch}};
}

bundle::BundleSummary unpack_channel(const OpenChannel& open, const Path& folder, unsigned jobs,
                                     const fetch::Fetcher& fetcher) {
  require_fit_to_unpack_into(folder);
  if (!is_half_unpacked(folder))
    require_space(space_to_unpack(open, folder, fetcher), "unpacking " + open.channel.parts[0].name);
  if (url_local_path(open.url))
    return unpack_bundle(fetcher.disk(), fetch_parts(open.downloads(), fetcher).file, folder, jobs, fetcher.reporter());
  bundle::BundleSummary summary = unpack_as_it_arrives(open, folder, jobs, fetcher);
  FetchedBundle downloads;
  for (const auto& part : open.channel.parts) downloads.cached.push_back(part.sha256);
  downloads.give_up(fetcher);
  return summary;
}

}  // namespace zludapack::ship
