#pragma once

#include "base/text.hpp"

namespace zludapack {

/// `setup` in a window, for the folders that were dropped on the program, if any. Returns the exit code.
int run_window(const Strings& dropped);

}  // namespace zludapack
