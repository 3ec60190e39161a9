#pragma once

// What goes into each kind of bundle.

#include "bundle/writer.hpp"
#include "catalog/release.hpp"
#include "pack/runtime_base.hpp"

namespace zludapack {

BundleContents overlay_contents(const Release& release);

/// The base as `install` would leave it, less the NVIDIA DLLs that no release in the catalogue uses.
BundleContents runtime_contents(const RuntimeBase& base, const Release& release, const Catalog& catalog);

/// The files of a `zluda_runtime` wheel, with its `.dist-info` last.
std::vector<FileEntry> wheel_contents(const Release& release, BundleIndex index);

}  // namespace zludapack
