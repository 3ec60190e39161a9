#include "observe/app_files.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "catalog/zluda_files.hpp"

namespace zludapack::observe {
namespace {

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
    throw bad_pack(name + " is a pack for hipBLASLt, which ZLUDA's cublas does not use",
                   "get the rocBLAS pack for your GPU");
  }
  if (libraries.empty())
    throw bad_pack(name + " holds no rocBLAS kernels", "get the rocBLAS pack for your GPU and HIP SDK");
  if (libraries.size() > 1) {
    throw bad_pack(fmt::format("{} holds {} sets of kernels", name, libraries.size()),
                   "extract it, and pass the folder of the one for your GPU and HIP SDK");
  }
  return *libraries.begin();
}

FileSet kernels_in(const FileSet& pack, const std::string& name) {
  // Inside one top folder, so that every `library` has a folder above it.
  FileSet files;
  files.add_all(RelPath("pack"), pack);
  const RelPath library = find_library(files, name);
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

}  // namespace

FileSet load_kernel_pack(const Path& pack) {
  if (is_folder(pack)) return kernels_in(scan_folder(pack), pack.display());
  require_file(pack, "the kernel pack");
  return load_kernel_pack(open_file(pack), pack.display());
}

FileSet load_kernel_pack(const Bytes& archive, const std::string& name) {
  return kernels_in(archive::load_archive(archive, name, archive::kKernelPackLimits), name);
}

PackFacts facts_of_pack(const FileSet& pack, const std::string& name) {
  PackFacts facts{name};
  for (const auto& file : pack.below(RelPath("library"))) facts.kernels.push_back(file.path.str());
  for (const auto& file : pack) facts.longest_path = std::max(facts.longest_path, file.path.str().size());
  if (const Content* dll = pack.find(RelPath("rocblas.dll")); dll != nullptr && dll->open) {
    FileSet only_dll;
    only_dll.add(RelPath("rocblas.dll"), *dll);
    if (const auto hip = catalog::imported_hip_version(only_dll, name)) facts.rocm = (*hip)[0];
  }
  return facts;
}

Error bad_pack(const std::string& message, Fix fix) {
  return {Fault::Unsuitable, "bad-kernel-pack", message, std::move(fix)};
}

}  // namespace zludapack::observe
