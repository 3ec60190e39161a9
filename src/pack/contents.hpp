#pragma once

// What goes into each kind of bundle.

#include "bundle/writer.hpp"
#include "catalog/zluda_files.hpp"
#include "pack/runtime_base.hpp"

namespace zludapack::pack {

/// Safe to extract over a Python. Where ZLUDA needs one of NVIDIA's DLLs, that stays, and the hook loads its alias
/// first.
bundle::BundleContents overlay_contents(const catalog::ZludaFiles& release, const catalog::Catalog& catalog);

/// The base as `install` would leave it, less the NVIDIA DLLs that no release in the catalogue uses.
bundle::BundleContents runtime_contents(RuntimeBase base, const catalog::ZludaFiles& release,
                                        const catalog::Catalog& catalog, Reporter& reporter);

/// The files of a `zluda_runtime` wheel, with its `.dist-info` last.
std::vector<FileEntry> wheel_contents(const catalog::ZludaFiles& release, bundle::BundleIndex index,
                                      const catalog::Catalog& catalog);

}  // namespace zludapack::pack
