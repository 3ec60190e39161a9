#pragma once

// malloc and free for brotli. Each chunk has a coder of its own, and fresh pages for its window of 16 MiB would cost
// more than decoding a small chunk does. So a block of that size waits for the next coder.

#include <cstddef>

namespace zludapack::archive {

/// Null if there is no memory.
void* allocate_for_brotli(void* unused, size_t size) noexcept;
void release_for_brotli(void* unused, void* block) noexcept;

}  // namespace zludapack::archive
