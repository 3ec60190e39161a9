#include "bundle/release_source.hpp"

#include <fmt/format.h>

#include "archive/parts.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/url.hpp"
#include "base/user_paths.hpp"
#include "bundle/reader.hpp"

namespace zludapack {
namespace {

struct Opened {
  std::optional<BundleIndex> index;
  FileSet files;
};

Opened open_archive(const BundleFile& source) {
  FileGatherer gatherer;
  EntryChecker checker(kReleaseLimits);
  // A runtime is far past a release's limits, and deserves a better answer than that.
  const auto refuse_runtime = [&] {
    throw Error(Fault::Usage, "runtime-bundle", source.name + " is a whole runtime, with a Python of its own",
                fmt::format("zludapack unpack {} FOLDER", shell_word(source.name)));
  };
  const auto gather = [&](const RelPath& path, uint64_t size, Source& bytes) {
    const bool is_package_file = path.below(bundled_site_packages()) && path.key().ends_with("/__init__.py");
    if (is_package_file || path.key() == "python.exe") refuse_runtime();
    checker.add_file(path, size);
    if (path.str() != kIndexName) gatherer.add(path, bytes);
  };
  auto index = read_bundle(source, std::min(default_jobs(), 2U), {.file = gather}).index;
  if (index && index->is_runtime) refuse_runtime();
  return {std::move(index), std::move(gatherer.files)};
}

/// An overlay's `zluda` folder, once it is clear that its aliases are all that it has besides.
FileSet overlay_release_files(const FileSet& overlay, const std::string& name) {
  FileSet files = overlay.below(release_folder());
  for (const auto& [path, content] : overlay) {
    if (path.below(release_folder())) continue;
    const auto alias = path.below(torch_lib_in(bundled_site_packages()));
    if (!alias || alias->parent()) {
      throw bad_archive(fmt::format("{} holds \"{}\", which is no part of a ZLUDA overlay", name, path.str()));
    }
    files.put(*alias, content);
  }
  return files;
}

std::vector<AliasRule> aliases_of_overlay(const FileSet& torch_lib, const FileSet& files) {
  std::vector<AliasRule> aliases;
  for (const auto& [alias, content] : torch_lib) {
    AliasRule& rule = aliases.emplace_back(AliasRule{alias.str(), alias.str(), ""});
    for (const auto& [path, other] : files) {
      if (!path.parent() && torch_lib.find(path) == nullptr && other.digest() == content.digest())
        rule.from = path.str();
    }
  }
  return aliases;
}

/// For files that no pin recognises.
Build unlisted_build(const BuildWish& wish, const Catalog& catalog, const FileSet& files, const FileSet& torch_lib,
                     const std::string& name) {
  const auto imported = imported_hip_version(files, name);
  if (!imported && !wish.rocm) {
    throw usage_error(fmt::format("the DLLs in {} do not show which ROCm they are for", name), "say which with --rocm");
  }
  const int rocm = wish.rocm ? *wish.rocm : (*imported)[0];
  const Build* named = wish.release ? catalog.find(*wish.release, rocm) : catalog.find_url(*wish.from);
  if (named != nullptr && torch_lib.empty()) return *named;

  Build build = guess_build(catalog, files, rocm);
  build.release = wish.release.value_or("unlisted");
  build.url = is_url(*wish.from) ? *wish.from : Path(name).name();
  if (!torch_lib.empty()) {
    build.aliases = aliases_of_overlay(torch_lib, files);
    if (build.torch_cuda.empty()) build.torch_cuda = catalog.torch_cuda();
  }
  if (build.aliases.empty()) throw bad_archive(name + " is not a ZLUDA release: it lacks the DLLs that torch needs");
  // There is no telling whether this nvrtc needs NVIDIA's, and keeping that does no harm.
  for (auto& alias : build.aliases) {
    if (matches_glob("nvrtc64_*", alias.to) && torch_lib.find(RelPath("nvrtc_cuda.dll")) == nullptr) {
      alias.keep_original_as = "nvrtc_cuda.dll";
    }
  }
  if (const auto problem = aliases_problem(build.aliases))
    throw bad_archive(fmt::format("{}: torch/lib {}", name, *problem));
  return build;
}

void require_wished(const BuildWish& wish, const Build& build, const std::string& name) {
  if (wish.rocm.value_or(build.rocm) == build.rocm && same_name(wish.release.value_or(build.release), build.release))
    return;
  throw usage_error(fmt::format("{} holds {}, which is not what --release and --rocm ask for", name, build.label()),
                    "leave out those flags, or name another file");
}

Download download_from(const BuildWish& wish, const Catalog& catalog, Reporter& reporter) {
  const std::string& from = wish.from.value();
  if (const Build* build = catalog.find_url(from)) return download_of(*build, wish.sha256, reporter);
  if (!wish.sha256) {
    throw Error(Fault::Usage, "unpinned",
                fmt::format("{} has no pinned hash, so a download cannot be verified", public_url(from)),
                "pass the SHA-256 that its publisher gives with --sha256");
  }
  return {url_file_name(from), from, wish.sha256};
}

}  // namespace

SourceFile open_source(const BuildWish& wish, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter) {
  if (is_url(wish.from.value())) {
    const Download download = download_from(wish, catalog, reporter);
    return {url_file_name(*wish.from), fetcher.fetch(download), download.sha256.value()};
  }
  const Path path = typed_path(*wish.from);
  const Bytes bytes = open_joined(path, "the file");
  if (wish.sha256) require_hash(bytes, *wish.sha256, path.display());
  return {path.display(), bytes, wish.sha256 ? *wish.sha256 : sha256_of(*stream_of(bytes))};
}

const Build* pinned_build(const SourceFile& source, const BuildWish& wish, const Catalog& catalog) {
  const Build* pinned = catalog.find(source.sha256);
  if (pinned == nullptr) return nullptr;
  // Two builds can pin one zip, and then the flags decide.
  const Build* wished = catalog.find(wish.release.value_or(pinned->release), wish.rocm.value_or(pinned->rocm));
  if (wished != nullptr && wished->sha256 == source.sha256) pinned = wished;
  require_wished(wish, *pinned, source.name);
  return pinned;
}

Release load_release(const SourceFile& source, const BuildWish& wish, const Catalog& catalog, Reporter& reporter) {
  const auto& [name, bytes, digest] = source;
  auto [index, files] = open_archive({bytes, name});
  if (index) {
    require_wished(wish, index->build, name);
    return make_release(index->build, overlay_release_files(files, name), name);
  }

  const FileSet torch_lib = files.below(torch_lib_in(bundled_site_packages()));
  files = torch_lib.empty() ? without_top_folder(files) : overlay_release_files(files, name);
  if (const Build* pinned = torch_lib.empty() ? pinned_build(source, wish, catalog) : nullptr)
    return make_release(*pinned, files, name);
  if (!wish.sha256) {
    const Build* wished = wish.rocm && wish.release ? catalog.find(*wish.release, *wish.rocm) : nullptr;
    if (wished != nullptr && wished->sha256 && torch_lib.empty()) throw hash_mismatch(name, *wished->sha256, digest);
    throw lacks_hash(name);
  }
  Build build = unlisted_build(wish, catalog, files, torch_lib, name);
  if (build.sha256 && build.url != *wish.from) reporter.warn("--sha256 overrules the pinned hash of " + build.label());
  build.sha256 = digest;
  return make_release(build, files, name);
}

}  // namespace zludapack
