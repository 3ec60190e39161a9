#include "ship/source.hpp"

#include <fmt/format.h>

#include "pack/checksums.hpp"

namespace zludapack::ship {
namespace {

std::string shown(const std::string& url) {
  const auto path = url_local_path(url);
  return path ? path->display() : public_url(url);
}

fetch::WebPage require_small_file(const std::string& url, const fetch::Fetcher& fetcher) {
  if (const auto path = url_local_path(url)) require_file(*path, "the file");
  if (auto page = read_small_file(url, fetcher)) return std::move(*page);
  throw Error(Fault::Network, "network",
              fmt::format("cannot download {}: the server answered 404 (not found)", shown(url)),
              "check the address, or ask the app's maker");
}

std::optional<fetch::Trust> trust_in(const Voucher& voucher, Strings origin) {
  fetch::Download file{.sha256 = voucher.sha256, .origin = std::move(origin)};
  if (!voucher.keys.empty()) file.signer = fetch::Signer{.name = "its maker", .is_required = true};
  return fetch::find_trust(file);
}

fetch::Download download_of_part(const std::string& url, const Digest& sha256, std::string hash_source) {
  return {.label = url_file_name(url),
          .url = url,
          .sha256 = sha256,
          .limit = archive::kBundleLimits.total_size,
          .flag = "",
          .hash_source = std::move(hash_source)};
}

std::vector<fetch::Download> parts_by_signed_list(const std::string& url, const fetch::PublicKeys& keys,
                                                  const fetch::Fetcher& fetcher) {
  const std::string list(pack::kChecksumsName);
  const std::string name = url_file_name(url);
  std::map<std::string, Digest> hashes;
  for (const auto& [file, sha256] :
       pack::parse_checksums(read_signed(url_beside(url, list), keys, fetcher).text, list).checksums) {
    if (file.str() == name ||
        (archive::whole_name(name) && archive::whole_name(file.str()) == archive::whole_name(name)))
      hashes.emplace(file.str(), sha256);
  }
  if (hashes.empty()) throw fetch::unverified(shown(url), "is not in the signed " + list, "check its name");
  std::vector<fetch::Download> parts;
  parts.reserve(hashes.size());
  for (const auto& [part, sha256] : hashes)
    parts.push_back(download_of_part(url_beside(url, part), sha256, "the signed " + list));
  return parts;
}

SignedText read_vouched(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher) {
  const auto trust_at = [&](const std::string& place) {
    if (const auto trust = trust_in(voucher, {url, place})) return *trust;
    throw Error(Fault::BadData, "unverified",
                fmt::format("{} is not HTTPS, and this app has no key to check it by", shown(place)),
                to_pass("name the channel file by an address that starts with https, with", {"--from", "URL"}));
  };
  SignedText file;
  if (trust_at(url).signer) {
    file = read_signed(url, voucher.keys, fetcher);
  } else {
    const fetch::WebPage page = require_small_file(url, fetcher);
    // A redirect may have led elsewhere.
    trust_at(page.url);
    file.text = page.text;
  }
  if (voucher.sha256) fetch::require_hash(bytes_of(file.text), *voucher.sha256, shown(url));
  return file;
}

/// One key signs them all, so only its content tells one from another. A browser's "(1)" makes no other name.
void require_own_name(const std::string& url, const std::string& app, const std::string& variant,
                      const std::string& channel) {
  const std::string name = url_file_name(url);
  const std::string own = bundle::channel_file_name(app, variant, channel);
  if (!matches_glob("*-win32-x64*.json", name) || contains(name, '(') || same_name(name, own)) return;
  throw Error(Fault::Unsuitable, "wrong-channel",
              fmt::format("{} holds what its maker has published as {}", shown(url), own),
              "check the address, or ask the app's maker");
}

}  // namespace

OpenChannel Release::open(const std::string& variant, const fetch::Fetcher& fetcher) const {
  Strings names(list.variants.size());
  std::ranges::transform(list.variants, names.begin(), &catalog::Variant::name);
  if (!contains(names, variant))
    throw usage_error(fmt::format("{} {} has no variant {}", list.app, list.version, variant),
                      "name one of " + join(names, ", "));
  return open_channel(url_beside(url, bundle::channel_file_name(list.app, variant, list.channel)), {keys}, fetcher);
}

fetch::Download OpenChannel::download_of(const archive::WrittenFile& part) const {
  fetch::Download download = download_of_part(url_beside(url, part.name), part.sha256, "its channel file");
  download.size = part.size;
  return download;
}

std::vector<fetch::Download> OpenChannel::downloads() const {
  std::vector<fetch::Download> parts;
  parts.reserve(channel.parts.size());
  for (const auto& part : channel.parts) parts.push_back(download_of(part));
  return parts;
}

std::string url_beside(const std::string& url, const std::string& name) {
  const size_t query = std::min(url.find('?'), url.size());
  return url_below(url.substr(0, url.rfind('/', query) + 1) + url.substr(query), name);
}

std::optional<fetch::WebPage> read_small_file(const std::string& url, const fetch::Fetcher& fetcher) {
  const auto path = url_local_path(url);
  if (!path) return fetcher.read_current_page(url);
  const auto text = read_text(*path, 16 * kMiB);
  return text ? std::optional(fetch::WebPage{url, *text}) : std::nullopt;
}

std::string url_of_typed(const std::string& typed) {
  return is_url(trim(typed)) ? trim(typed) : file_url(absolute(typed_path(typed)));
}

SignedText read_signed(const std::string& url, const fetch::PublicKeys& keys, const fetch::Fetcher& fetcher) {
  std::string text = require_small_file(url, fetcher).text;
  const std::string name = url_file_name(url) + std::string(fetch::kSignatureEnding);
  const auto signature = read_small_file(url_beside(url, name), fetcher);
  if (!signature) {
    throw Error(Fault::BadData, "bad-signature",
                fmt::format("{} has no signature beside it, so it was not used", shown(url)),
                fmt::format("get {} too, or ask the app's maker for it", name));
  }
  // A new release can have replaced both since the first was read.
  if (!try_to([&] { fetch::verify_by_any(keys, text, signature->text, shown(url)); })) {
    text = require_small_file(url, fetcher).text;
    fetch::verify_by_any(keys, text, signature->text, shown(url));
  }
  return {text, signature->text};
}

OpenChannel open_channel(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher,
                         const ChooseVariant& choose) {
  const SignedText file = read_vouched(url, voucher, fetcher);
  if (const auto list = choose ? bundle::parse_variant_list(file.text, shown(url)) : std::nullopt) {
    require_own_name(url, list->app, "", list->channel);
    if (voucher.sha256 && voucher.keys.empty())
      throw usage_error("--sha256 covers one file, and this is a list of others",
                        "name one variant's channel file, or pass --key");
    return choose({*list, url, voucher.keys});
  }
  OpenChannel open{bundle::parse_channel(file.text, shown(url)), url, file};
  require_own_name(url, open.channel.app, open.channel.variant, open.channel.name);
  return open;
}

void FetchedBundle::give_up(const fetch::Fetcher& fetcher) {
  file.bytes.reset();
  for (const auto& digest : cached) try_to_clean_up([&] { fetcher.cache().forget(fetcher.disk(), digest); });
}

FetchedBundle fetch_parts(const std::vector<fetch::Download>& parts, const fetch::Fetcher& fetcher) {
  FetchedBundle bundle{{.name = shown(parts.at(0).url), .is_trusted = true}};
  std::vector<Bytes> pieces;
  for (const auto& part : parts) {
    if (const auto path = url_local_path(part.url)) {
      require_file(*path, "the bundle");
      fetch::require_hash(pieces.emplace_back(open_file(*path)), part.sha256.value(), path->display());
    } else {
      pieces.push_back(fetcher.fetch(part));
      bundle.cached.push_back(part.sha256.value());
    }
  }
  bundle.file.bytes = archive::joined(std::move(pieces));
  return bundle;
}

void require_voucher(const std::string& url, const Voucher& voucher) {
  // A first download has no key yet to hold its server to, so HTTPS is not enough.
  if (trust_in(voucher, url_local_path(url) ? Strings{url} : Strings())) return;
  throw Error(Fault::Usage, "unpinned",
              fmt::format("there is no hash or key for {}, so a download cannot be verified", shown(url)),
              to_pass("pass its maker's public key with", {"--key", "KEY"})
                  .or_else(to_pass("its hash with", {"--sha256", "HASH"})));
}

FetchedBundle fetch_bundle(const std::string& url, const Voucher& voucher, const fetch::Fetcher& fetcher) {
  require_voucher(url, voucher);
  if (!voucher.keys.empty()) {
    FetchedBundle bundle = fetch_parts(parts_by_signed_list(url, voucher.keys, fetcher), fetcher);
    if (voucher.sha256) fetch::require_hash(bundle.file.bytes, *voucher.sha256, bundle.file.name);
    return bundle;
  }
  if (archive::whole_name(url_file_name(url)))
    throw usage_error("--sha256 covers one download, and this is a part of a split file",
                      "name its channel file, or pass --key");
  return fetch_parts({download_of_part(url, voucher.sha256.value(), "--sha256")}, fetcher);
}

}  // namespace zludapack::ship
