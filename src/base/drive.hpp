#pragma once

// Room on drives.

#include <cstdint>
#include <vector>

#include "base/path.hpp"

namespace zludapack {

struct Drive {
  std::string id;  ///< the same for all folders that share their room
  uint64_t free = UINT64_MAX;
};

/// The drive of a folder that exists.
Drive drive_of(const Path& folder);

/// How many bytes this user may still write into a folder, which need not exist yet.
/// UINT64_MAX if the drive does not tell.
uint64_t free_room(const Path& folder);

struct RoomNeed {
  Path folder;
  uint64_t bytes = 0;
};

/// Throws `disk-full` unless each drive has room for the sum of its needs. `work` is the subject of "needs 5 GB".
void require_room(const std::vector<RoomNeed>& needs, const std::string& work);

}  // namespace zludapack
