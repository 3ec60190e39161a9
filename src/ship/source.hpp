#pragma once

// Getting at what a maker has published: a channel file, and a whole bundle.

#include "bundle/channel.hpp"
#include "bundle/reader.hpp"
#include "fetch/fetcher.hpp"
#include "fetch/minisign.hpp"
#include "util/url.hpp"

namespace zludapack::ship {

/// What vouches for it.
struct Voucher {
  fetch::PublicKeys keys;
  std::optional<Digest> sha256;  ///< of the very file that is named
};

struct SignedText {
  std::string text;
  std::string signature;  ///< empty if something else has vouched for it
};

/// A channel that has been verified.
struct OpenChannel {
  bundle::Channel channel;
  std::string url;  ///< a `file:` URL for one on disk
  SignedText file;

  fetch::Download download_of(const archive::WrittenFile& part) const;
  std::vector<fetch::Download> downloads() const;
};

/// A list of variants that has been verified.
struct Release {
  bundle::VariantList list;
  std::string url;
  fetch::PublicKeys keys;

  OpenChannel open(const std::string& variant, const fetch::Fetcher& fetcher) const;
};

/// A URL as it is, and a path as a `file:` URL.
std::string url_of_typed(const std::string& typed);
/// With the query that the URL has, which may be what lets it be read.
std::string url_beside(const std::string& url, const std::string& name);
inline bool names_channel(const std::string& url) { return lower(url_file_name(url)).ends_with(".json"); }

/// Unverified. Nothing if there is no such file.
std::optional<fetch::WebPage> read_small_file(const std::string& url, const fetch::Fetcher& fetcher);
/// Once its signature beside it has passed.
SignedText read_signed(const std::string& url, const fetch::PublicKeys& keys, const fetch::Fetcher& fetcher);

/// Is asked if an address turns out to be that of a list of variants.
using ChooseVariant = std::function<OpenChannel(const Release&)>;
/// With nothing to vouch for it, only a file, HTTPS and loopback are believed. Throws if the file is published under
/// the name of another variant or channel than its own.
OpenChannel open_channel(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher,
                         const ChooseVariant& choose = {});

/// A bundle, and the cache's entries that hold it.
struct FetchedBundle {
  bundle::BundleFile file;
  std::vector<Digest> cached;

  /// A bundle is of gigabytes, and is seldom needed twice.
  void give_up(const fetch::Fetcher& fetcher);
};

/// Each part has passed its hash.
FetchedBundle fetch_parts(const std::vector<fetch::Download>& parts, const fetch::Fetcher& fetcher);
/// Throws unless a key or a hash vouches for a first download from there.
void require_voucher(const std::string& url, const Voucher& voucher);
/// `url` is that of a bundle or its first part. With a key, its hash comes from the signed SHA256SUMS beside it.
FetchedBundle fetch_bundle(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher);

}  // namespace zludapack::ship
