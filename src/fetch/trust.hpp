#pragma once

// What is to be downloaded, and why it may be believed. docs/downloads.md gives the rules in words.

#include "platform/files.hpp"
#include "util/progress.hpp"

namespace zludapack::fetch {

struct ByteSpan {
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct PublishedHash {
  Digest sha256;
  std::string page;  ///< the URL that it was read from
};

struct Signer {
  std::string name;
  /// Throws unless the file has a good signature of that signer. After a `BadData` error the file is thrown away.
  std::function<void(const Path& file)> check;
  bool is_required = false;  ///< the user or the app has named this key, so not even a pin stands in for it
};

struct Download {
  std::string label;  ///< as in "Downloaded and verified <label>"
  std::string url;
  std::optional<Digest> sha256;  ///< the pin
  std::optional<uint64_t> size;
  uint64_t limit = 256 * kMiB;
  /// The flag or the command that takes the file once it is downloaded by hand; empty if none does.
  std::string flag = "--from";
  std::optional<PublishedHash> published;
  /// Whether `url` is an asset of a GitHub release, whose hash and size GitHub's API may be asked for.
  bool ask_github = false;
  std::optional<Signer> signer;
  std::string referer;
  /// For the error if nothing vouches for the file.
  Fix how_to_pin = "pin its SHA-256 in a manifest of your own";
  /// Where `sha256` is from, if not from a pin. It completes "verified by".
  std::string hash_source;
  /// Another place that may have the same file, for when `url` cannot be reached.
  std::string second_url;
  /// The addresses that it was read through, if the place where it lies may vouch for it.
  Strings origin;
};

/// From the strongest to the weakest.
enum class TrustKind { Pin, Publisher, Signature, Origin };
/// "pin", "publisher", "signature" or "origin".
std::string name_of(TrustKind kind);

/// The checks that a file has to pass, all of them.
struct Trust {
  TrustKind kind = TrustKind::Pin;
  std::optional<Digest> sha256;
  std::string proof;  ///< completes "verified by"
  std::optional<Signer> signer;

  /// Throws unless a file that has this hash passes. Only a signature needs the file.
  void check(const std::string& name, const Digest& found, const std::optional<Path>& file) const;
};

/// The one place that decides what vouches for a file: a download, a channel file, or an installer that the user gave.
std::optional<Trust> find_trust(const Download& download);
/// Throws `unpinned` if nothing does.
Trust require_trust(const Download& download);
/// Whether nobody on the way can change what is read from there: HTTPS, loopback, or a file on this PC.
bool is_safe_channel(const std::string& url);
/// Whether redirects reach such a place through one that is not. What is read at their end would look safer than it is.
bool hides_unsafe_hop(const Strings& route);
/// The download with the user's `--sha256`, if there is one, as its pin. Throws as `require_trust` does.
Download with_users_pin(Download download, const std::optional<Digest>& sha256, Reporter& reporter);

/// For a file at hand that nothing vouches for. `lack` completes "<name> ...".
Error unverified(const std::string& name, const std::string& lack, const Fix& how_to_pin);
Error hash_mismatch(const std::string& name, const Digest& expected, const Digest& found);
/// Throws unless the bytes have that hash.
void require_hash(const Bytes& bytes, const Digest& expected, const std::string& name);

}  // namespace zludapack::fetch
