#pragma once

#include "platform/files.hpp"
#include "python/requirement.hpp"

namespace zludapack::python {

/// Where a wheel is to be had: at `path`, at `url`, or at both.
struct WheelSource {
  std::string file_name;
  std::string url;
  Path path;
  std::optional<Digest> sha256;  ///< from the lock file
  std::optional<uint64_t> size;
  bool is_given = false;  ///< named by the user, and so trusted

  /// Normalised.
  std::string package() const;
};

/// The wheels that a PEP 751 lock file names for that CPython on win_amd64, with those `given` in place of their
/// packages. A given one gets the lock file's hash for its file name, if there is one. The groups of `selection`
/// count beside the lock file's default ones.
std::vector<WheelSource> read_lock_file(std::string_view text, const Path& file, const Version& python,
                                        std::vector<WheelSource> given, const Selection& selection = {});

}  // namespace zludapack::python
