#include "fetch/trust.hpp"

#include <fmt/format.h>

#include "util/url.hpp"

namespace zludapack {

std::string name_of(TrustKind kind) {
  return kind == TrustKind::Pin ? "pin" : kind == TrustKind::Publisher ? "publisher" : "signature";
}

std::optional<Trust> find_trust(const Download& download) {
  const auto& published = download.published;
  if (download.sha256)
    return Trust{TrustKind::Pin, download.sha256,
                 download.hash_source.empty() ? "its pinned hash" : download.hash_source};
  if (published && is_safe_channel(published->page))
    return Trust{TrustKind::Publisher, published->sha256, "its publisher's hash from " + url_host(published->page)};
  if (download.signer) return Trust{TrustKind::Signature, std::nullopt, "the signature of " + download.signer->name};
  return std::nullopt;
}

Trust require_trust(const Download& download) {
  if (const auto trust = find_trust(download)) return *trust;
  const auto& published = download.published;
  if (!published) {
    throw Error(Fault::Usage, "unpinned",
                fmt::format("{} has no pinned hash{}, so a download cannot be verified", download.label,
                            download.ask_github ? " and GitHub gives none" : ""),
                download.how_to_pin);
  }
  throw Error(Fault::Usage, "unpinned",
              fmt::format("the hash of {} comes from {}, which is not HTTPS, so a download cannot be verified",
                          download.label, public_url(published->page)),
              Fix("use an address that starts with https").or_else(download.how_to_pin));
}

bool is_safe_channel(const std::string& url) {
  return url_scheme(url) == "https" || is_loopback_url(url) || url_local_path(url);
}

Download with_users_pin(Download download, const std::optional<Digest>& sha256, Reporter& reporter) {
  if (sha256 && sha256 != download.sha256) {
    if (download.sha256) reporter.warn("--sha256 overrules the pinned hash of " + download.label);
    download.sha256 = sha256;
    download.size.reset();
  }
  require_trust(download);
  return download;
}

Error unverified(const std::string& name, const std::string& lack, const Fix& how_to_pin) {
  return {Fault::BadData, "unverified", fmt::format("{} {}, so it cannot be verified", name, lack),
          Fix("download it again").or_else(how_to_pin)};
}

Error hash_mismatch(const std::string& name, const Digest& expected, const Digest& found) {
  return {Fault::BadData, "hash-mismatch",
          fmt::format("{} is not the expected file: its SHA-256 is {}, and should be {}", name, found.hex(),
                      expected.hex()),
          "it was damaged or replaced, so it was not used; get it again, and if it still differs, ask its publisher"};
}

void require_hash(const Bytes& bytes, const Digest& expected, const std::string& name) {
  if (const Digest found = sha256_of(*stream_of(bytes)); found != expected) throw hash_mismatch(name, expected, found);
}

}  // namespace zludapack
