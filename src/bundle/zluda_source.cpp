#include "bundle/zluda_source.hpp"

#include <fmt/format.h>

#include "archive/parts.hpp"
#include "bundle/reader.hpp"
#include "util/url.hpp"

namespace zludapack::bundle {
namespace {

struct Opened {
  std::optional<BundleIndex> index;
  FileSet files;
};

bool is_hook_file(const RelPath& path) {
  return path.below(python::bundled_site_packages() / kInstalledHook.module) ||
         path == python::bundled_site_packages() / kInstalledHook.pth;
}

Opened open_archive(const BundleFile& source) {
  archive::FileGatherer gatherer;
  archive::EntryChecker checker(archive::kZipLimits);
  // A runtime is far past a release's limits, and deserves a better answer than that.
  const auto refuse_runtime = [&] {
    throw Error(Fault::Usage, "runtime-bundle", source.name + " is a whole runtime, with a Python of its own",
                to_run({"zludapack", "unpack", source.name, "FOLDER"})
                    .or_else(to_run({"zludapack", "update", "FOLDER"}, "if you have an earlier version of its app")));
  };
  const auto gather = [&](const RelPath& path, uint64_t size, Source& bytes) {
    const bool is_package_file = path.below(python::bundled_site_packages()) && path.key().ends_with("/__init__.py");
    if ((is_package_file && !is_hook_file(path)) || path.key() == "python.exe") refuse_runtime();
    checker.add_file(path, size);
    if (path.str() != kIndexName) gatherer.add(path, bytes);
  };
  auto index = read_bundle(source, std::min(default_jobs(), 2U), {.file = gather}).index;
  if (index && index->is_runtime) refuse_runtime();
  return {std::move(index), std::move(gatherer.files)};
}

/// An overlay's `zluda` folder, once it is clear that it has only aliases and the hook besides.
/// That hook is for those who extract it: an install writes its own.
FileSet zluda_folder_of(const FileSet& overlay, const std::string& name) {
  FileSet files = overlay.below(zluda_folder());
  files.remove(RelPath(std::string(kNoticesName)));
  for (const auto& [path, content] : overlay) {
    if (path.below(zluda_folder()) || is_hook_file(path)) continue;
    const auto alias = path.below(torch_lib_in(python::bundled_site_packages()));
    if (!alias || alias->parent()) {
      throw bad_archive(fmt::format("{} holds \"{}\", which is no part of a ZLUDA overlay", name, path.str()));
    }
    files.put(*alias, content);
  }
  return files;
}

std::vector<catalog::AliasRule> aliases_of_overlay(const FileSet& torch_lib, const FileSet& files) {
  std::vector<catalog::AliasRule> aliases;
  for (const auto& [alias, content] : torch_lib) {
    catalog::AliasRule& rule = aliases.emplace_back(catalog::AliasRule{alias.str(), alias.str(), ""});
    for (const auto& [path, other] : files) {
      if (!path.parent() && torch_lib.find(path) == nullptr && other.digest() == content.digest())
        rule.from = path.str();
    }
  }
  return aliases;
}

/// For files that no pin recognises.
catalog::Build unlisted_build(const BuildRequest& request, const catalog::Catalog& catalog, const FileSet& files,
                              const FileSet& torch_lib, const std::string& name) {
  const auto imported = catalog::imported_hip_version(files, name);
  if (!imported && !request.rocm) {
    throw usage_error(fmt::format("the DLLs in {} do not show which ROCm they are for", name), "say which with --rocm");
  }
  const int rocm = request.rocm ? *request.rocm : (*imported)[0];
  const catalog::Build* named =
      request.release ? catalog.find(*request.release, rocm) : catalog.find_url(*request.from);
  if (named != nullptr && torch_lib.empty()) return *named;

  catalog::Build build = catalog::guess_build(catalog, files, rocm);
  build.release = request.release.value_or("unlisted");
  build.url = is_url(*request.from) ? *request.from : Path(name).name();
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
  if (const auto problem = catalog::aliases_complaint(build.aliases))
    throw bad_archive(fmt::format("{}: torch/lib {}", name, *problem));
  return build;
}

void require_requested(const BuildRequest& request, const catalog::Build& build, const std::string& name) {
  if (request.rocm.value_or(build.rocm) == build.rocm &&
      same_name(request.release.value_or(build.release), build.release))
    return;
  throw usage_error(fmt::format("{} holds {}, which is not what --release and --rocm ask for", name, build.label()),
                    "leave out those flags, or name another file");
}

}  // namespace

fetch::Download download_from(const BuildRequest& request, const catalog::Catalog& catalog, Reporter& reporter) {
  const std::string& from = request.from.value();
  if (const catalog::Build* build = catalog.find_url(from))
    return catalog::download_of(*build, request.sha256, reporter);
  const Fix how_to_pin = to_pass("pass the SHA-256 that its publisher gives with", {"--sha256", "HASH"});
  return fetch::with_users_pin({.label = url_file_name(from), .url = from, .how_to_pin = how_to_pin}, request.sha256,
                               reporter);
}

SourceFile open_source(const BuildRequest& request, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher,
                       Reporter& reporter) {
  if (is_url(request.from.value())) {
    const fetch::Download download = download_from(request, catalog, reporter);
    return {url_file_name(*request.from), fetcher.fetch(download), download.sha256.value()};
  }
  const Path path = typed_path(*request.from);
  const Bytes bytes = archive::open_joined(path, "the file");
  if (request.sha256) fetch::require_hash(bytes, *request.sha256, path.display());
  return {path.display(), bytes, request.sha256 ? *request.sha256 : sha256_of(*stream_of(bytes))};
}

const catalog::Build* pinned_build(const SourceFile& source, const BuildRequest& request,
                                   const catalog::Catalog& catalog) {
  const catalog::Build* pinned = catalog.find(source.sha256);
  if (pinned == nullptr) return nullptr;
  // Two builds can pin one zip, and then the flags decide.
  const catalog::Build* requested =
      catalog.find(request.release.value_or(pinned->release), request.rocm.value_or(pinned->rocm));
  if (requested != nullptr && requested->sha256 == source.sha256) pinned = requested;
  require_requested(request, *pinned, source.name);
  return pinned;
}

catalog::ZludaFiles load_zluda(const SourceFile& source, const BuildRequest& request, const catalog::Catalog& catalog,
                               Reporter& reporter) {
  const auto& [name, bytes, digest] = source;
  auto [index, files] = open_archive({bytes, name});
  if (index) {
    require_requested(request, index->build.value(), name);
    return catalog::with_aliases(*index->build, zluda_folder_of(files, name), name);
  }

  const FileSet torch_lib = files.below(torch_lib_in(python::bundled_site_packages()));
  files = torch_lib.empty() ? catalog::without_top_folder(files) : zluda_folder_of(files, name);
  if (const catalog::Build* pinned = torch_lib.empty() ? pinned_build(source, request, catalog) : nullptr)
    return catalog::with_aliases(*pinned, files, name);
  if (!request.sha256) {
    const catalog::Build* requested =
        request.rocm && request.release ? catalog.find(*request.release, *request.rocm) : nullptr;
    if (requested != nullptr && requested->sha256 && torch_lib.empty())
      throw fetch::hash_mismatch(name, *requested->sha256, digest);
    throw lacks_hash(name);
  }
  catalog::Build build = unlisted_build(request, catalog, files, torch_lib, name);
  if (build.sha256 && build.url != *request.from)
    reporter.warn("--sha256 overrules the pinned hash of " + build.label());
  build.sha256 = digest;
  return catalog::with_aliases(build, files, name);
}

}  // namespace zludapack::bundle
