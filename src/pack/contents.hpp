#pragma once

// What goes into each kind of bundle.

#include "bundle/writer.hpp"
#include "catalog/zluda_files.hpp"
#include "pack/runtime_base.hpp"

namespace zludapack {

/// Safe to extract over a Python. Where ZLUDA needs one of NVIDIA's DLLs, that stays, and the hook loads its alias
/// first.
BundleContents overlay_contents(const ZludaFiles& release, const Catalog& catalog);

/// The base as `install` would leave it, less the NVIDIA DLLs that no release in the catalogue uses.
BundleContents runtime_contents(RuntimeBase base, const ZludaFiles& release, const Catalog& catalog,
                                Reporter& reporter);

/// The files of a `zluda_runtime` wheel, with its `.dist-info` last.
std::vector<FileEntry> wheel_contents(const ZludaFiles& release, BundleIndex index, const Catalog& catalog);

}  // namespace zludapack
