#include "base/disk.hpp"

#include <fmt/format.h>

#include <random>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace zludapack {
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
  // Deleting mostly waits for the disk, and a torch has 11,000 files.
  parallel_for(files.size(), files.size() > 500 ? 16 : 1, [&](size_t index) { disk.remove_file(files[index]); });
  for (const auto& folder : folders) disk.remove_folder(folder);
}

std::unique_ptr<FileLock> wait_for_lock(Disk& disk, const Path& path) {
  for (;; pause_for(std::chrono::milliseconds(50))) {
    if (auto lock = disk.try_lock(path)) return lock;
  }
}

bool try_to(const std::function<void()>& clean_up) noexcept {
  try {
    clean_up();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

AtomicFile::AtomicFile(Disk& disk, Path path)
    : disk_(disk),
      path_(std::move(path)),
      temporary_(path_.parent() / temporary_name()),
      file_(disk.create(temporary_)) {}

AtomicFile::~AtomicFile() {
  file_.reset();
  if (!temporary_.empty()) try_to([&] { disk_.remove_file(temporary_); });
}

void AtomicFile::seal() {
  if (!file_) return;
  file_->sync();
  file_->close();
  file_.reset();
}

void AtomicFile::commit() {
  seal();
  disk_.replace(temporary_, path_);
  temporary_ = {};
  disk_.sync_folder(path_.parent());
}

void write_file(Disk& disk, const Path& path, Source& source) {
  AtomicFile file(disk, path);
  copy(source, file);
  file.commit();
}

void write_file(Disk& disk, const Path& path, std::string bytes) {
  write_file(disk, path, *stream_of(bytes_of(std::move(bytes))));
}

std::string temporary_name() {
  std::random_device random;
  return fmt::format(".zludapack-{:08x}{:08x}.tmp", random(), random());
}

}  // namespace zludapack
