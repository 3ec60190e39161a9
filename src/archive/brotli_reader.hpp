#pragma once

#include "base/stream.hpp"

namespace zludapack {

/// Decodes any brotli stream: one of ours on `jobs` threads, checking each chunk; another's from start to end.
/// The source throws if the stream is damaged, is cut off, or has bytes left over.
std::unique_ptr<Source> read_brotli(Bytes stream, unsigned jobs);

}  // namespace zludapack
