#pragma once

#include <functional>

namespace zludapack {

unsigned default_jobs();

/// Calls `work(0)` to `work(count - 1)` on up to `jobs` threads. After a failure it starts no more, and throws it.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace zludapack
