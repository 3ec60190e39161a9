#include "fetch/trust.hpp"

#include <fmt/format.h>

#include "util/url.hpp"

namespace zludapack::fetch {

std::string name_of(TrustKind kind) {
  constexpr std::array kNames{"pin", "publisher", "signature", "origin"};
  return kNames.at(static_cast<size_t>(kind));
}

void Trust::check(const std::string& name, const Digest& found, const std::optional<Path>& file) const {
  if (signer) signer->check(file.value());
  if (sha256 && *sha256 != found) throw hash_mismatch(name, *sha256, found);
}

std::optional<Trust> find_trust(const Download& download) {
  const auto& published = download.published;
  const auto& signer = download.signer;
  const auto required = signer && signer->is_required ? signer : std::nullopt;
  if (download.sha256) {
    return Trust{TrustKind::Pin, download.sha256,
                 download.hash_source.empty() ? "its pinned hash" : download.hash_source, required};
  }
  if (published && is_safe_channel(published->page)) {
    return Trust{TrustKind::Publisher, published->sha256, "its publisher's hash from " + url_host(published->page),
                 required};
  }
  if (signer) return Trust{TrustKind::Signature, std::nullopt, "the signature of " + signer->name, signer};
  if (!download.origin.empty() && std::ranges::all_of(download.origin, is_safe_channel))
    return Trust{TrustKind::Origin, std::nullopt, "the place that it came from"};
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

bool hides_unsafe_hop(const Strings& route) {
  return !route.empty() && is_safe_channel(route.back()) && !std::ranges::all_of(route, is_safe_channel);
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

}  // namespace zludapack::fetch
