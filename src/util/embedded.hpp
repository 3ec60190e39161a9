#pragma once

#include <map>
#include <string_view>

namespace zludapack::inline util {

/// The files that the build compiled in, by their path in the source tree.
const std::map<std::string_view, std::string_view>& embedded_files();

std::string_view program_version();

}  // namespace zludapack::inline util
