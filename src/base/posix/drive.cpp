#include "base/drive.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/disk.hpp"
#include "base/posix/native.hpp"

namespace zludapack {

Drive drive_of(const Path& folder) {
  struct stat status{};
  struct statvfs room{};
  // Some network file systems give zero for every figure.
  if (::stat(folder.str().c_str(), &status) != 0 || ::statvfs(folder.str().c_str(), &room) != 0 || room.f_blocks == 0)
    return {};
  return {std::to_string(status.st_dev), uint64_t{room.f_bavail} * room.f_frsize};
}

void SafeDisk::sync_tree(const Path& folder) {
  const Descriptor handle = open_descriptor(folder, O_RDONLY | O_DIRECTORY, "open");
  if (::syncfs(handle.get()) != 0) throw last_error("write", folder);
}

}  // namespace zludapack
