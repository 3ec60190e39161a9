#pragma once

#include "base/terminal.hpp"

namespace zludapack {

/// The line broken at spaces to fit the terminal, if the stream is one. A link or a command stays whole, so that it can
/// be clicked or pasted.
std::string wrapped(const std::string& line, Stream stream);

}  // namespace zludapack
