#include "catalog/zluda_files.hpp"

#include <fmt/format.h>

#include "archive/reader.hpp"
#include "pe/image.hpp"
#include "util/url.hpp"

namespace zludapack {
namespace {

Error wrong_release(const std::string& message) {
  return {Fault::BadData, "wrong-release", message,
          "check the build's url, rocm and aliases; `zludapack pin ZIP` prints an entry that fits the zip"};
}

std::vector<PeImport> imports_of(const Content& dll) {
  try {
    return read_pe(*bytes_of(dll.read())).imports;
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
      const auto version = hip_version_of_import(import.dll);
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

Download download_of(const Build& build, const std::optional<Digest>& sha256, Reporter& reporter) {
  Download download{build.label(), build.url, build.sha256, build.size};
  download.how_to_pin = to_run({"zludapack", "pin", public_url(build.url)}, "run")
                            .then("pass its hash with --sha256, or its entry with --manifest");
  return with_users_pin(std::move(download), sha256, reporter);
}

Download download_of(const PythonPin& python) {
  return {.label = "Python " + python.version,
          .url = python.url,
          .sha256 = python.sha256,
          .flag = python.is_standalone ? "zludapack fetch --python" : "--python"};
}

ZludaFiles fetch_zluda(const Build& build, const std::optional<Digest>& sha256, const Fetcher& fetcher,
                       Reporter& reporter, size_t in_memory) {
  const Download download = download_of(build, sha256, reporter);
  const std::string name = url_file_name(build.url);
  Build fetched = build;
  fetched.sha256 = download.sha256;
  const FileSet files = load_archive(fetcher.fetch(download), name, kZipLimits, in_memory);
  return with_aliases(fetched, without_top_folder(files), name);
}

bool is_zluda_dll(const Content& dll) {
  if (dll.size > 16 * kMiB) return false;  // ZLUDA's aliases are under 1 MB
  const std::string bytes = lower(dll.read());
  return has_text(bytes, "zluda") || has_text(bytes, "hiprtc");
}

bool is_zluda_file(const Path& path) { return is_file(path) && is_zluda_dll(Content::of_bytes(open_file(path))); }

}  // namespace zludapack
