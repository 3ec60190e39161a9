#pragma once

#include "components/goal.hpp"
#include "ship/subscription.hpp"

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

/// The version that a channel names, read from its bundle chunk by chunk. Each chunk passes the channel's hash before
/// it is kept or decoded. The cache keeps them until `give_up`, so that a download that is cut off goes on.
/// This run reads them from a copy of its own, since another may give them up at any time.
class PublishedVersion final : public AppVersion {
 public:
  /// The chunks in `staged` need no download.
  PublishedVersion(OpenChannel channel, const fetch::Fetcher& fetcher, fetch::Cache staged);

  const bundle::BundleIndex& index() override;
  Content index_file() override;
  std::vector<Content> fetch(const std::vector<const FileRecord*>& files) override;

  /// Whether `index` can be had without the whole bundle.
  bool can_be_read_in_parts();
  /// How much `fetch` would download for those.
  uint64_t bytes_to_fetch(const std::vector<const FileRecord*>& files);
  /// Puts all that has been fetched into `staged`.
  void stage() const;

  uint64_t downloaded() const { return downloaded_; }
  void give_up();

 private:
  class PlainStream;
  /// Where those files lie in the tar.
  std::vector<fetch::ByteSpan> ranges_of(const std::vector<const FileRecord*>& files);
  /// The chunks of these ranges of the tar that are not at hand.
  std::set<size_t> find_lacking(const std::vector<fetch::ByteSpan>& plain_ranges);
  /// Makes them readable. Returns false if that takes the whole bundle.
  bool fetch_chunks(const std::vector<fetch::ByteSpan>& plain_ranges);
  fetch::ByteSpan index_range() const;
  bool download(size_t first, size_t end, const std::function<void()>& progress);
  void fetch_whole();
  void keep(size_t chunk, std::string_view bytes);
  std::string packed(size_t chunk) const;

  OpenChannel open_;
  const fetch::Fetcher& fetcher_;
  Reporter& reporter_;
  fetch::Cache staged_;
  std::set<size_t> wanted_;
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

/// Which channel file an app is to read. What is left out stays as it is.
struct ChannelRequest {
  std::optional<std::string> from;  ///< in place of the folder that the app names
  std::optional<std::string> channel;
  std::optional<std::string> variant;  ///< `kAuto` leaves it to `choose`
  ChooseVariant choose;
};

/// Throws unless one of the keys vouches for it, and it is that app's, variant's and channel's own.
OpenChannel open_channel_of(const AppTree& tree, const fetch::PublicKeys& keys, const ChannelRequest& request,
                            const fetch::Fetcher& fetcher);

/// Whether the maker has published again since it was read.
bool has_moved_on(const OpenChannel& channel, const fetch::PublicKeys& keys, const fetch::Fetcher& fetcher);
/// Whether the channel has another version or variant than the tree. Throws if that one must not be taken.
bool offers_update(const bundle::Channel& channel, const AppTree& tree, bool allows_downgrade);

}  // namespace zludapack::ship
