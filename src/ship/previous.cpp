#include "ship/previous.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "ship/source.hpp"

namespace zludapack::ship {
namespace {

/// Unverified, since its key may be one that this release retires.
std::optional<OpenChannel> read_published(const std::string& url, const fetch::Fetcher& fetcher) {
  const auto page = read_small_file(url, fetcher);
  if (!page) return std::nullopt;
  const auto signature =
      read_small_file(url_beside(url, url_file_name(url) + std::string(fetch::kSignatureEnding)), fetcher);
  return OpenChannel{
      bundle::parse_channel(page->text, public_url(url)), url, {page->text, signature ? signature->text : ""}};
}

void require_successor(const OpenChannel& last, const pack::AppRecipe& app) {
  const std::string label = last.channel.app + " " + last.channel.version;
  if (const auto signer = fetch::signer_of(last.file.signature)) {
    const bool is_trusted =
        !app.keys.empty() && (app.keys[0].id == signer->id || contains(last.channel.keys, app.keys[0]));
    if (!is_trusted) {
      throw Error(
          Fault::Usage, "bad-key",
          fmt::format("{} {}, so its users would refuse this release", label,
                      app.keys.empty() ? "is signed, and this is not" : "does not trust the key " + app.keys[0].name()),
          to_pass("sign with the key " + signer->name() + ", by", {"--sign", "KEY"})
              .or_else("to change keys, first publish a release that has the new one in `keys` of [app]"));
    }
  }
  if (python::PackageVersion::parse(app.spec.version) < python::PackageVersion::parse(last.channel.version)) {
    throw Error(Fault::Unsuitable, "older-version",
                fmt::format("{} is published, so its users would refuse {}", label, app.spec.version),
                "raise `version` in [app]");
  }
}

pack::PreviousCell cell_of(const OpenChannel& last, const fetch::PublicKeys& keys, const fetch::Fetcher& fetcher) {
  const auto open = [last, &fetcher](Bytes& bytes) -> std::function<void()> {
    // Each chunk is checked as it is taken.
    if (const auto first = url_local_path(last.download_of(last.channel.parts.at(0)).url)) {
      bytes = archive::open_joined(*first, "the bundle");
      return [] {};
    }
    FetchedBundle bundle = fetch_parts(last.downloads(), fetcher);
    bytes = std::move(bundle.file.bytes);
    return [bundle, &fetcher]() mutable { bundle.give_up(fetcher); };
  };
  return {last.channel,
          !keys.empty() && try_to([&] { fetch::verify_by_any(keys, last.file.text, last.file.signature, ""); }), open};
}

}  // namespace

std::map<std::string, pack::PreviousCell> read_previous(const std::string& folder, const pack::PackRequest& request,
                                                        const fetch::Fetcher& fetcher) {
  const pack::AppRecipe& app = request.runtime.app.value();
  const auto url_of = [&](const std::string& variant, std::string_view channel) {
    return url_below(url_of_typed(folder), bundle::channel_file_name(app.spec.name, variant, channel));
  };
  std::set<std::string> names;
  for (const auto& variant : request.variants) names.insert(variant.name);
  const auto page = read_small_file(url_of("", request.channel), fetcher);
  for (const auto& old : (page ? bundle::parse_variant_list(page->text, public_url(page->url)) : std::nullopt)
                             .value_or(bundle::VariantList())
                             .variants) {
    if (names.insert(old.name).second)
      fetcher.reporter().warn(fmt::format("the last release has the variant {}, and this one has not", old.name),
                              "its users have to run `update --variant auto`");
  }
  std::map<std::string, pack::PreviousCell> previous;
  for (const auto& name : names) {
    auto last = read_published(url_of(name, request.channel), fetcher);
    // A first beta follows the stable version.
    if (!last && request.channel != bundle::kStableChannel)
      last = read_published(url_of(name, bundle::kStableChannel), fetcher);
    if (!last) continue;
    require_successor(*last, app);
    previous.emplace(name, cell_of(*last, app.keys, fetcher));
  }
  if (previous.empty())
    fetcher.reporter().warn(fmt::format("{} has no release of {}, so this counts as the first",
                                        public_url(url_of_typed(folder)), app.spec.name));
  return previous;
}

}  // namespace zludapack::ship
