#pragma once

// What publishers say about their files: index pages, and the answers of GitHub's API.

#include "fetch/fetcher.hpp"

namespace zludapack {

/// For a download that has no pin and may ask GitHub, adds the hash and size of its asset. Others stay as they are.
Download with_hash_from_github(Download download, const Fetcher& fetcher);

}  // namespace zludapack
