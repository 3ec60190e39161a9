#pragma once

#include "catalog/catalog.hpp"
#include "fetch/fetcher.hpp"

namespace zludapack::catalog {

/// A build with its files, aliases included: what goes into the folder `zluda`.
struct ZludaFiles {
  Build build;
  FileSet files;

  /// What goes into `torch/lib`.
  FileSet aliases() const;
};

/// Checks a release's files against its build, and adds the aliases. `name` is for messages.
ZludaFiles with_aliases(Build build, FileSet files, const std::string& name);

/// The files of a ZLUDA zip, without the top folder that some have.
FileSet without_top_folder(const FileSet& zip);
/// The ROCm major that the DLLs' imports show, with a minor if they need exactly that one.
std::optional<Version> imported_hip_version(const FileSet& files, const std::string& name);
/// A build for files that no manifest lists, with the fullest alias set that they can serve.
Build guess_build(const Catalog& catalog, const FileSet& files, int rocm);

/// `sha256` overrules the pin. Throws if there is neither.
fetch::Download download_of(const Build& build, const std::optional<Digest>& sha256, Reporter& reporter);
fetch::Download download_of(const PythonPin& python);
/// Past `in_memory` bytes, the files go to a scratch file.
ZludaFiles fetch_zluda(const Build& build, const std::optional<Digest>& sha256, const fetch::Fetcher& fetcher,
                       Reporter& reporter, size_t in_memory = Spool::kUsualMemory);

/// Whether a DLL is one of ZLUDA's, of any release, and so not NVIDIA's.
bool is_zluda_dll(const Content& dll);
/// False also if there is no such file.
bool is_zluda_file(const Path& path);

/// A manifest's build for a zip at a URL or a path, from what the zip itself shows.
Build pin_build(const std::string& source, const std::optional<std::string>& release, std::optional<int> rocm,
                const Catalog& catalog, const fetch::Fetcher& fetcher, Reporter& reporter);

/// Downloads a pinned build afresh, and returns what is wrong with it or with its entry.
std::optional<Error> check_pin(const Build& build, const fetch::Fetcher& fetcher);

}  // namespace zludapack::catalog
