#include "catalog/zluda_files.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "pe/image.hpp"
#include "util/url.hpp"

namespace zludapack::catalog {
namespace {

Error wrong_release(const std::string& message) {
  return {Fault::BadData, "wrong-release", message,
          "check the build's url, rocm and aliases; `zludapack pin ZIP` prints an entry that fits the zip"};
}

std::vector<pe::PeImport> imports_of(const Content& dll) {
  try {
    return pe::read_pe(*bytes_of(dll.read())).imports;
  } catch (const Error& error) {
    if (error.code() != "dll-damaged") throw;
    return {};  // It gives no evidence, and `doctor` will name it if it matters.
  }
}

}  // namespace

FileSet ZludaFiles::aliases() const {
  FileSet set;
  for (const auto& alias : build.aliases) set.add(RelPath(alias.to), *files.find(RelPath(alias.to)));
  return set;
}

ZludaFiles with_aliases(Build build, FileSet files, const std::string& name) {
  if (const auto version = imported_hip_version(files, name)) {
    if ((*version)[0] != build.rocm) {
      throw wrong_release(
          fmt::format("the DLLs in {} are built for ROCm {}, and not ROCm {}", name, (*version)[0], build.rocm));
    }
    build.only_hip = version->size() > 1 ? version->str() : "";
  }
  for (const auto& alias : build.aliases) {
    const Content* source = files.find(RelPath(alias.from));
    if (source == nullptr) {
      throw wrong_release(fmt::format("{} has no {}, which the alias {} is made from", name, alias.from, alias.to));
    }
    const Content* taken = files.find(RelPath(alias.to));
    if (taken != nullptr && taken->digest() != source->digest()) {
      throw wrong_release(
          fmt::format("{} has a {} of its own, so that cannot be an alias of {}", name, alias.to, alias.from));
    }
    files.put(RelPath(alias.to), *source);
  }
  require_storable(build);
  return {std::move(build), std::move(files)};
}

FileSet without_top_folder(const FileSet& zip) {
  if (zip.empty()) return zip;
  FileSet inside = zip.below(RelPath(split((*zip.begin()).path.str(), '/')[0]));
  return inside.size() == zip.size() ? inside : zip;
}

std::optional<Version> imported_hip_version(const FileSet& files, const std::string& name) {
  std::optional<Version> found;
  for (const auto& [path, content] : files) {
    if (!path.key().ends_with(".dll")) continue;
    for (const auto& import : imports_of(content)) {
      const auto version = hip::hip_version_of_import(import.dll);
      if (version && found && (*version)[0] != (*found)[0]) {
        throw wrong_release(fmt::format("{} mixes DLLs for ROCm {} and ROCm {}", name, (*found)[0], (*version)[0]));
      }
      if (version && (!found || version->size() > found->size())) found = version;
    }
  }
  return found;
}

Build guess_build(const Catalog& catalog, const FileSet& files, int rocm) {
  Build build{.rocm = rocm, .launch = catalog.launch};
  const auto is_served = [&](const AliasRule& alias) { return files.find(RelPath(alias.from)) != nullptr; };
  for (const auto& [name, set] : catalog.alias_sets) {
    if (set.dlls.size() <= build.aliases.size() || !std::ranges::all_of(set.dlls, is_served)) continue;
    build.alias_set = name;
    build.torch_cuda = set.torch_cuda;
    build.aliases = set.dlls;
  }
  return build;
}

fetch::Download download_of(const Build& build, const std::optional<Digest>& sha256, Reporter& reporter) {
  fetch::Download download{build.label(), build.url, build.sha256, build.size};
  download.how_to_pin = to_run({"zludapack", "pin", public_url(build.url)}, "run")
                            .then("pass its hash with --sha256, or its entry with --manifest");
  return fetch::with_users_pin(std::move(download), sha256, reporter);
}

fetch::Download download_of(const PythonPin& python) {
  return {.label = "Python " + python.version,
          .url = python.url,
          .sha256 = python.sha256,
          .flag = python.is_standalone ? "zludapack fetch --python" : "--python"};
}

ZludaFiles fetch_zluda(const Build& build, const std::optional<Digest>& sha256, const fetch::Fetcher& fetcher,
                       Reporter& reporter, size_t in_memory) {
  const fetch::Download download = download_of(build, sha256, reporter);
  const std::string name = url_file_name(build.url);
  Build fetched = build;
  fetched.sha256 = download.sha256;
  const FileSet files = archive::load_archive(fetcher.fetch(download), name, archive::kZipLimits, in_memory);
  return with_aliases(fetched, without_top_folder(files), name);
}

bool is_zluda_dll(const Content& dll) {
  if (dll.size > 16 * kMiB) return false;  // ZLUDA's aliases are under 1 MB
  const std::string bytes = lower(dll.read());
  return has_text(bytes, "zluda") || has_text(bytes, "hiprtc");
}

bool is_zluda_file(const Path& path) { return is_file(path) && is_zluda_dll(Content::of_bytes(open_file(path))); }

Build pin_build(const std::string& source, const std::optional<std::string>& release, std::optional<int> rocm,
                const Catalog& catalog, const fetch::Fetcher& fetcher, Reporter& reporter) {
  const std::string url = is_url(source) ? source : file_url(absolute(typed_path(source)));
  const std::string name = url_file_name(url);
  if (!is_url(source)) require_file(typed_path(source), "the zip");
  const Bytes zip = is_url(source) ? fetcher.fetch_fresh({.label = name, .url = url, .flag = "zludapack pin"})
                                   : open_file(typed_path(source));
  if (!url_local_path(url) && !fetch::is_safe_channel(url)) {
    reporter.warn(name + " came over plain HTTP, where anyone could have changed it",
                  "pin its address that starts with https, or compare the hash with its publisher's");
  }
  const Digest digest = sha256_of(*stream_of(zip));
  const FileSet files = without_top_folder(archive::load_archive(zip, name, archive::kZipLimits));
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

std::optional<Error> check_pin(const Build& build, const fetch::Fetcher& fetcher) {
  try {
    const std::string name = url_file_name(build.url);
    const Bytes zip = fetcher.fetch_fresh(
        {.label = build.label(), .url = build.url, .sha256 = build.sha256, .flag = "zludapack pin"});
    fetch::require_hash(zip, build.sha256.value(), public_url(build.url));
    if (build.size.value_or(zip->size()) != zip->size()) {
      throw Error(Fault::BadData, "wrong-release",
                  fmt::format("{} has {} bytes, and not the size in its entry", name, zip->size()),
                  "correct the entry");
    }
    with_aliases(build, without_top_folder(archive::load_archive(zip, name, archive::kZipLimits)), name);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return error;
  }
}

}  // namespace zludapack::catalog
