#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "platform/system.hpp"

namespace zludapack {

/// Whether `scripts/test --slow` is running.
inline bool is_slow_run() { return is_switched_on("ZLUDAPACK_SLOW_TESTS"); }

}  // namespace zludapack
