#include "base/url.hpp"
#include "bundle/reader.hpp"
#include "cli/command.hpp"

namespace zludapack {
namespace {

std::vector<Download> downloads_of(const Options& options, const Catalog& catalog, Reporter& reporter) {
  std::vector<const Build*> builds;
  for (const int rocm : rocm_majors_of(options)) builds.push_back(&catalog.select(options.release, rocm));
  if (builds.empty()) builds = catalog.candidates(options.release);
  if (options.sha256 && builds.size() > 1)
    throw usage_error("--sha256 covers one zip, and this would fetch several", "choose one with --rocm and --release");
  std::vector<Download> downloads;
  downloads.reserve(builds.size());
  for (const Build* build : builds) downloads.push_back(download_of(*build, sha256_of(options), reporter));
  return downloads;
}

/// Puts a zip that is at hand into the cache, as if it had been downloaded.
Download adopt(const Options& options, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter) {
  const BuildWish wish = build_wish_of(options);
  const SourceFile source = open_source(wish, catalog, fetcher, reporter);
  const Digest& digest = source.sha256;
  const Build* pinned = pinned_build(source, wish, catalog);
  if (pinned == nullptr && !wish.sha256) throw lacks_hash(wish.from.value());
  if (!fetcher.cache().open(digest)) fetcher.cache().store(real_disk(), digest, source.bytes);
  return pinned != nullptr ? Download{pinned->label(), pinned->url, digest}
                           : Download{url_file_name(*wish.from), *wish.from, digest};
}

}  // namespace

Reply run_fetch(const Options& options, Reporter& reporter) {
  const Catalog catalog = catalog_of(options);
  const Fetcher fetcher = fetcher_of(options, reporter);
  const auto mirror = path_of(options.output, "-o");
  auto downloads =
      options.from ? std::vector{adopt(options, catalog, fetcher, reporter)} : downloads_of(options, catalog, reporter);
  for (const auto& version : values_of(options.python)) downloads.push_back(download_of(catalog.python(version)));
  Reply reply;
  for (const auto& download : downloads) {
    const Bytes bytes = fetcher.fetch(download);
    const Digest digest = download.sha256.value();
    Path path = fetcher.cache().file_of(digest);
    if (mirror) {
      path = *mirror / digest.hex() / RelPath(url_file_name(download.url));
      make_folders(real_disk(), path.parent());
      write_file(real_disk(), path, *stream_of(bytes));
    }
    reply.json["files"].push_back(
        {{"name", download.label}, {"path", path.display()}, {"size", bytes->size()}, {"sha256", digest}});
    reply.say("{}: {}", download.label, path.display());
  }
  return reply;
}

}  // namespace zludapack
