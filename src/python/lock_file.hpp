#pragma once

#include "base/files.hpp"
#include "base/version.hpp"

namespace zludapack {

struct LockedWheel {
  std::string file_name;
  std::string url;  ///< empty if it is at `path`
  Path path;
  Digest sha256;
  std::optional<uint64_t> size;
};

/// The wheels that a PEP 751 lock file names for that CPython on win_amd64.
/// Packages in `given` (normalised names) are left out, since the user has passed wheels for them.
std::vector<LockedWheel> read_lock_file(std::string_view text, const Path& file, const Version& python,
                                        const Strings& given);

}  // namespace zludapack
