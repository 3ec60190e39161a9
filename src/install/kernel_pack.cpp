#include "install/kernel_pack.hpp"

#include <fmt/format.h>

#include <set>

#include "archive/reader.hpp"
#include "base/system.hpp"
#include "install/compose.hpp"

namespace zludapack {
namespace {

Error unusable(const std::string& message, std::string hint) {
  return {Fault::Unsuitable, "bad-kernel-pack", message, std::move(hint)};
}

/// The pack's files inside one top folder, so that every `library` has a folder above it.
FileSet open_pack(const Path& pack) {
  FileSet files;
  if (is_folder(pack)) {
    files.add_all(RelPath("pack"), scan_folder(pack));
  } else {
    require_file(pack, "the kernel pack");
    files.add_all(RelPath("pack"), load_archive(open_file(pack), pack.display(), kKernelPackLimits));
  }
  return files;
}

RelPath find_library(const FileSet& files, const std::string& name) {
  std::set<RelPath> libraries;
  bool has_hipblaslt = false;
  bool has_rocblas = false;
  for (const auto& [path, content] : files) {
    has_hipblaslt = has_hipblaslt || has_text(path.key(), "hipblaslt");
    has_rocblas = has_rocblas || same_name(path.name(), "rocblas.dll");
    if (matches_glob("Kernels.so-000-*.hsaco", path.name()) && !has_text(path.key(), "hipblaslt"))
      libraries.insert(*path.parent());
  }
  if (has_hipblaslt && !has_rocblas) {
    throw unusable(name + " is a pack for hipBLASLt, which ZLUDA's cublas does not use",
                   "get the rocBLAS pack for your GPU");
  }
  if (libraries.empty())
    throw unusable(name + " holds no rocBLAS kernels", "get the rocBLAS pack for your GPU and HIP SDK");
  if (libraries.size() > 1) {
    throw unusable(fmt::format("{} holds {} sets of kernels", name, libraries.size()),
                   "extract it, and pass the folder of the one for your GPU and HIP SDK");
  }
  return *libraries.begin();
}

}  // namespace

FileSet load_kernel_pack(const Path& pack) {
  const FileSet files = open_pack(pack);
  const RelPath library = find_library(files, pack.display());
  FileSet kept;
  const auto keep = [&](const RelPath& path, Content content) {
    content.sha256 = content.digest();
    kept.add(path, std::move(content));
  };
  for (const auto& [path, content] : files.below(library)) keep(RelPath("library") / path, content);
  for (auto folder = library.parent(); folder; folder = folder->parent()) {
    if (const Content* dll = files.find(*folder / "rocblas.dll")) {
      keep(RelPath("rocblas.dll"), *dll);
      break;
    }
  }
  return kept;
}

Strings kernel_names(const FileSet& pack) {
  Strings names;
  for (const auto& file : pack.below(RelPath("library"))) names.push_back(file.path.str());
  return names;
}

void check_kernel_pack(const FileSet& pack, const std::string& name, const Build& build, const std::optional<Gpu>& gpu,
                       const Path& root) {
  const Strings names = kernel_names(pack);
  if (gpu && !has_kernels(names, gpu->gfx)) {
    const Strings targets = kernel_targets(names);
    throw unusable(fmt::format("{} has no kernels for {}; it is for {}", name, gpu->label(),
                               targets.empty() ? "no GPU" : join_some(targets, 8)),
                   fmt::format("pass a pack for {} with --rocblas, or do without with --no-rocblas", gpu->gfx));
  }
  if (const Content* dll = pack.find(RelPath("rocblas.dll")); dll != nullptr && dll->open) {
    FileSet only_dll;
    only_dll.add(RelPath("rocblas.dll"), *dll);
    if (const auto hip = imported_hip_version(only_dll, name); hip && (*hip)[0] != build.rocm) {
      throw unusable(fmt::format("{} is for HIP SDK {}, and this is {}", name, (*hip)[0], build.label()),
                     "get the pack for HIP SDK " + join(build.wanted_sdks(), " or "));
    }
  }
  size_t longest = 0;
  for (const auto& file : pack) longest = std::max(longest, (root / kernel_pack_folder() / file.path).str().size());
  if (!has_ansi_name(root) || longest >= 260) {
    throw unusable(
        fmt::format("rocBLAS could not read kernels in {}: the path is too long, or has letters that Windows' "
                    "code page lacks",
                    root.display()),
        "move the app to a short path of plain letters, such as C:\\AI, and install there");
  }
}

}  // namespace zludapack
