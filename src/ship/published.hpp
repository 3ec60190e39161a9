#pragma once

#include "components/goal.hpp"
#include "ship/source.hpp"

namespace zludapack::ship {

/// A published version of an app.
class AppVersion : public Interface {
 public:
  /// Its `zludapack.json`.
  virtual const bundle::BundleIndex& index() = 0;
  virtual Content index_file() = 0;
  /// Takes records of `index()`, and returns their bytes in the same order.
  virtual std::vector<Content> fetch(const std::vector<const FileRecord*>& files) = 0;
};

/// An unpacked app.
struct AppTree {
  components::AppIdentity identity;
  bundle::BundleIndex index;
  Digest index_sha256;

  const bundle::ShippedApp& app() const { return index.app.value(); }
};

/// The version that a channel names, read from its bundle chunk by chunk. Each chunk passes the channel's hash before
/// it is kept or decoded. The cache keeps them until `give_up`, so that a download that is cut off goes on.
/// This run reads them from a copy of its own, since another may give them up at any time.
class PublishedVersion final : public AppVersion {
 public:
  PublishedVersion(OpenChannel channel, const fetch::Fetcher& fetcher, Reporter& reporter);

  const bundle::BundleIndex& index() override;
  Content index_file() override;
  std::vector<Content> fetch(const std::vector<const FileRecord*>& files) override;

  uint64_t downloaded() const { return downloaded_; }
  void give_up();

 private:
  class PlainStream;
  /// Makes the chunks of these ranges of the tar readable.
  void fetch_chunks(const std::vector<fetch::ByteSpan>& plain_ranges);
  bool download(size_t first, size_t end, const std::function<void()>& progress);
  void fetch_whole();
  void keep(size_t chunk, std::string_view bytes);
  std::string packed(size_t chunk) const;

  OpenChannel open_;
  const fetch::Fetcher& fetcher_;
  Reporter& reporter_;
  /// Where each chunk starts, and at last where they end.
  std::vector<uint64_t> packed_starts_{0};
  std::vector<uint64_t> plain_starts_{0};
  Bytes plain_;
  Spool kept_{kMiB};
  std::map<size_t, uint64_t> kept_at_;  ///< by chunk
  FetchedBundle bundle_;                ///< has bytes only if the whole bundle is at hand
  std::optional<bundle::BundleIndex> index_;
  std::string index_text_;
  uint64_t downloaded_ = 0;
};

/// The channel of an unpacked app: the one that `from` names, or else the one that the app came with. Throws unless
/// the app's key vouches for it, and it is for that app and ROCm version.
OpenChannel open_channel_of(const AppTree& tree, const std::optional<std::string>& from, const fetch::Fetcher& fetcher);

/// Whether the maker has published again since it was read.
bool has_moved_on(const OpenChannel& channel, const AppTree& tree, const fetch::Fetcher& fetcher);
/// Whether the channel has another version than the tree. Throws if that one must not be taken.
bool offers_update(const bundle::Channel& channel, const AppTree& tree, bool allows_downgrade);

}  // namespace zludapack::ship
