#include "platform/disk.hpp"

#include <fmt/format.h>

#include <map>
#include <random>

#include "error/error.hpp"
#include "platform/files.hpp"
#include "util/threads.hpp"

namespace zludapack::inline platform {
namespace {

/// Each folder comes after those inside it.
void list_for_removal(const Path& path, std::vector<Path>& files, std::vector<Path>& folders) {
  const FileKind kind = inspect(path).kind;
  if (kind == FileKind::Folder) {
    for (const auto& name : list_folder(path)) list_for_removal(path / name, files, folders);
    folders.push_back(path);
  } else if (kind != FileKind::Missing) {
    files.push_back(path);
  }
}

Drive drive_for(const Path& folder) {
  Path existing = absolute(folder);
  while (!is_folder(existing) && existing.parent() != existing) existing = existing.parent();
  return drive_of(existing);
}

}  // namespace

std::vector<Path> make_folders(SafeDisk& disk, const Path& path) {
  if (is_folder(path) || path.parent() == path) return {};
  auto made = make_folders(disk, path.parent());
  if (disk.make_folder(path)) made.push_back(path);
  return made;
}

void remove_tree(Disk& disk, const Path& path) {
  std::vector<Path> files;
  std::vector<Path> folders;
  list_for_removal(path, files, folders);
  // Deleting mostly waits for the disk.
  parallel_for(files.size(), files.size() > 500 ? 16 : 1, [&](size_t index) { disk.remove_file(files[index]); });
  for (const auto& folder : folders) disk.remove_folder(folder);
}

std::unique_ptr<FileLock> wait_for_lock(Disk& disk, const Path& path) {
  for (;; pause_for(std::chrono::milliseconds(50))) {
    if (auto lock = disk.try_lock(path)) return lock;
  }
}

std::string temporary_name() {
  std::random_device random;
  return fmt::format(".zludapack-{:08x}{:08x}.tmp", random(), random());
}

uint64_t free_space(const Path& folder) { return drive_for(folder).free; }

bool can_link(const Path& one, const Path& other) {
  const Drive drive = drive_for(one);
  return drive.has_links && !drive.id.empty() && drive.id == drive_for(other).id;
}

void require_space(const std::vector<SpaceNeed>& needs, const std::string& work) {
  std::map<std::string, uint64_t> sums;
  std::vector<Drive> drives;
  for (const auto& need : needs) sums[drives.emplace_back(drive_for(need.folder)).id] += need.bytes;
  for (size_t i = 0; i < needs.size(); ++i) {
    const uint64_t needed = sums[drives[i].id];
    if (needed <= drives[i].free) continue;
    throw Error(Fault::System, "disk-full",
                fmt::format("{} needs {} of disk space, and the drive of {} has {}", work, format_size(needed),
                            needs[i].folder.display(), format_size(drives[i].free)),
                fmt::format("free at least {} on that drive, and try again", format_size(needed - drives[i].free)));
  }
}

}  // namespace zludapack::inline platform
