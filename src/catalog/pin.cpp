#include "catalog/pin.hpp"

#include <fmt/format.h>

#include "archive/reader.hpp"
#include "util/url.hpp"

namespace zludapack {

Build pin_build(const std::string& source, const std::optional<std::string>& release, std::optional<int> rocm,
                const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter) {
  const std::string url = is_url(source) ? source : file_url(absolute(typed_path(source)));
  const std::string name = url_file_name(url);
  if (!is_url(source)) require_file(typed_path(source), "the zip");
  const Bytes zip = is_url(source) ? fetcher.fetch_fresh({.label = name, .url = url, .flag = "zludapack pin"})
                                   : open_file(typed_path(source));
  if (!url_local_path(url) && !is_safe_channel(url)) {
    reporter.warn(name + " came over plain HTTP, where anyone could have changed it",
                  "pin its address that starts with https, or compare the hash with its publisher's");
  }
  const Digest digest = sha256_of(*stream_of(zip));
  const FileSet files = without_top_folder(load_archive(zip, name, kZipLimits));
  const auto hip = imported_hip_version(files, name);
  if (!hip && !rocm)
    throw usage_error(fmt::format("the DLLs in {} do not show which ROCm they are for", name), "say which with --rocm");
  const int major = rocm ? *rocm : (*hip)[0];

  const Build* known = release ? catalog.find(*release, major) : catalog.find(digest);
  if (known == nullptr && !release) known = catalog.find_url(url);
  Build build = known != nullptr && known->rocm == major ? *known : guess_build(catalog, files, major);
  if (build.aliases.empty()) throw bad_archive(name + " is not a ZLUDA release: it lacks the DLLs that torch needs");
  if (build.sha256 && build.sha256 != digest)
    reporter.warn(fmt::format("this differs from the pin of {}, which is {}", build.label(), build.sha256->hex()));
  if (build.release.empty()) {
    build.release = release.value_or("unlisted");
    if (!release) reporter.warn("a zip does not tell its release; name it with --release, or in the entry");
  }
  if (is_url(source) || build.url.empty()) build.url = url;
  if (hip && hip->size() > 1) build.hip = {hip->str()};
  build.sha256 = digest;
  build.size = zip->size();
  return with_aliases(build, files, name).build;
}

std::optional<Error> check_pin(const Build& build, const Fetcher& fetcher) {
  try {
    const std::string name = url_file_name(build.url);
    const Bytes zip = fetcher.fetch_fresh(
        {.label = build.label(), .url = build.url, .sha256 = build.sha256, .flag = "zludapack pin"});
    require_hash(zip, build.sha256.value(), public_url(build.url));
    if (build.size.value_or(zip->size()) != zip->size()) {
      throw Error(Fault::BadData, "wrong-release",
                  fmt::format("{} has {} bytes, and not the size in its entry", name, zip->size()),
                  "correct the entry");
    }
    with_aliases(build, without_top_folder(load_archive(zip, name, kZipLimits)), name);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return error;
  }
}

}  // namespace zludapack
