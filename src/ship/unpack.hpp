#pragma once

#include "bundle/reader.hpp"

namespace zludapack::ship {

/// Whether an `unpack_bundle` has begun there, and not ended.
bool is_half_unpacked(const Path& folder);
/// Throws unless the folder is empty or new, or holds what a killed `unpack_bundle` left.
void require_fit_to_unpack_into(const Path& folder);
/// Fills a folder that is empty or new. After a failure nothing is left, and after a kill the same call goes on.
bundle::BundleSummary unpack_bundle(Disk& disk, const bundle::BundleFile& bundle, const Path& folder, unsigned jobs,
                                    Reporter& reporter);

}  // namespace zludapack::ship
