#pragma once

// Files that are whole, but that we do not read. Downloading them again would not help.

#include <optional>

#include "error/error.hpp"
#include "util/stream.hpp"

namespace zludapack::archive {

Error extract_by_hand(const std::string& reason);
/// Names what the file is, if its first bytes tell. Ask only once reading has failed: brotli has no such mark.
std::optional<Error> foreign_file_error(const RandomAccess& file);

}  // namespace zludapack::archive
