#pragma once

#include "ship/source.hpp"
#include "ship/unpack.hpp"

namespace zludapack::ship {

/// Unpacks a channel's bundle while it arrives. Nothing leaves the hidden folder until every part has passed its hash,
/// and a download that is cut off goes on in the next call.
bundle::BundleSummary unpack_channel(const OpenChannel& open, const Path& folder, unsigned jobs,
                                     const fetch::Fetcher& fetcher);

/// What that takes, in the folder and in the cache.
std::vector<SpaceNeed> space_to_unpack(const OpenChannel& open, const Path& folder, const fetch::Fetcher& fetcher);

}  // namespace zludapack::ship
