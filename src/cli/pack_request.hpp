#pragma once

#include "cli/arguments.hpp"
#include "pack/packer.hpp"

namespace zludapack {

/// The manifest's matrix and recipe with the flags on top, which `pack` builds and `matrix` prints.
PackRequest pack_request_of(const Options& options, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter);

}  // namespace zludapack
