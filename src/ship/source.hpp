#pragma once

// Getting at what a maker has published: a channel file, and a whole bundle.

#include "bundle/reader.hpp"
#include "bundle/writer.hpp"
#include "fetch/fetcher.hpp"
#include "fetch/minisign.hpp"
#include "util/url.hpp"

namespace zludapack::ship {

/// What vouches for it.
struct Voucher {
  std::optional<fetch::PublicKey> key;
  std::optional<Digest> sha256;  ///< of the very file that is named
};

/// A channel that has been verified.
struct OpenChannel {
  bundle::Channel channel;
  std::string url;  ///< a `file:` URL for one on disk

  fetch::Download download_of(const archive::WrittenFile& part) const;
  std::vector<fetch::Download> downloads() const;
};

/// A URL as it is, and a path as a `file:` URL.
std::string url_of_typed(const std::string& typed);
inline bool names_channel(const std::string& url) { return lower(url_file_name(url)).ends_with(".json"); }

/// With nothing to vouch for it, only a file, HTTPS and loopback are believed.
OpenChannel open_channel(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher);
/// The text of a small file, once its signature beside it has passed.
std::string read_signed(const std::string& url, const fetch::PublicKey& key, const fetch::Fetcher& fetcher);

/// A bundle, and the cache's entries that hold it.
struct FetchedBundle {
  bundle::BundleFile file;
  std::vector<Digest> cached;

  /// A bundle is of gigabytes, and is seldom needed twice.
  void give_up(const fetch::Fetcher& fetcher);
};

/// Each part has passed its hash.
FetchedBundle fetch_parts(const std::vector<fetch::Download>& parts, const fetch::Fetcher& fetcher);
/// `url` is that of a channel file, a bundle or its first part. With a key, a bundle's hash comes from the signed
/// SHA256SUMS beside it.
FetchedBundle fetch_bundle(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher);

}  // namespace zludapack::ship
