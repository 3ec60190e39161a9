#pragma once

#include "change/shelf.hpp"

namespace zludapack {

/// Writes the SDK's files from AMD's installer, synced, into a folder inside a shelf's `work`, which must be empty.
NewTree extract_sdk(Disk& disk, const Path& installer, const Path& work, Reporter& reporter);

}  // namespace zludapack
