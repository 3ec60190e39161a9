#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cstdio>

#include "platform/disk.hpp"
#include "platform/files.hpp"
#include "platform/posix/native.hpp"

namespace zludapack::inline platform {
namespace {

class PosixFile final : public OutputFile {
 public:
  PosixFile(const Path& path, int flags)
      : file_(open_descriptor(path, O_WRONLY | O_CREAT | O_NOFOLLOW | flags, "create")), path_(path) {}
  void write(std::string_view bytes) override {
    file_.write(bytes, path_);
    unsent_ += bytes.size();
    if (unsent_ < 8 * kMiB) return;
    // Every large file is synced in the end, so the disk may as well start now.
    ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsent_ = 0;
  }
  void sync() override {
    if (::fsync(file_.get()) != 0) throw last_error("write", path_);
  }
  void close() override {
    if (::close(file_.release()) != 0) throw last_error("write", path_);
  }

 private:
  Descriptor file_;
  Path path_;
  uint64_t unsent_ = 0;
};

class PosixLock final : public FileLock {
 public:
  PosixLock(Descriptor file, Path path) : file_(std::move(file)), path_(std::move(path)) {}
  ~PosixLock() override { ::unlink(path_.str().c_str()); }

 private:
  Descriptor file_;
  Path path_;
};

class PosixDisk final : public Disk {
 public:
  std::unique_ptr<OutputFile> create(const Path& path) override { return std::make_unique<PosixFile>(path, O_EXCL); }

  std::unique_ptr<OutputFile> append(const Path& path) override { return std::make_unique<PosixFile>(path, O_APPEND); }

  void rename(const Path& from, const Path& to) override {
    // Not RENAME_NOREPLACE: the file systems that hold Windows trees (NTFS, WSL's drives) lack it.
    if (inspect(to).kind != FileKind::Missing) throw last_error("move " + from.display() + " to", to, EEXIST);
    replace(from, to);
  }

  void replace(const Path& from, const Path& to) override {
    if (::rename(from.str().c_str(), to.str().c_str()) != 0) {
      const int number = errno;
      throw last_error("move " + from.display() + " to", to, number);
    }
  }

  bool link(const Path& existing, const Path& path) override {
    return ::link(existing.str().c_str(), path.str().c_str()) == 0;
  }

  void remove_file(const Path& path) override {
    if (::unlink(path.str().c_str()) != 0 && errno != ENOENT) throw last_error("remove", path);
  }

  bool make_folder(const Path& path) override {
    if (::mkdir(path.str().c_str(), 0777) == 0) return true;
    const int number = errno;
    if (number == EEXIST && is_folder(path)) return false;
    throw last_error("make the folder", path, number);
  }

  void remove_folder(const Path& path) override {
    if (::rmdir(path.str().c_str()) == 0 || errno == ENOENT || errno == ENOTEMPTY || errno == ENOTDIR) return;
    throw last_error("remove the folder", path);
  }

  void sync_folder(const Path& path) override {
    const Descriptor folder = open_descriptor(path, O_RDONLY | O_DIRECTORY, "open");
    if (::fsync(folder.get()) != 0 && errno != EINVAL) throw last_error("write", path);
  }

  std::unique_ptr<FileLock> try_lock(const Path& path) override {
    Descriptor file = open_descriptor(path, O_RDWR | O_CREAT | O_NOFOLLOW, "create");
    if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) return nullptr;
      throw last_error("lock", path);
    }
    // The last holder may have removed this file between our two calls, and then it guards nothing.
    struct stat status{};
    if (::fstat(file.get(), &status) != 0 || status.st_nlink == 0) return nullptr;
    return std::make_unique<PosixLock>(std::move(file), path);
  }
};

}  // namespace

Disk& real_disk() {
  static PosixDisk disk;
  return disk;
}

Drive drive_of(const Path& folder) {
  struct stat status{};
  struct statvfs space{};
  // Some network file systems give zero for every figure.
  if (::stat(folder.str().c_str(), &status) != 0 || ::statvfs(folder.str().c_str(), &space) != 0 || space.f_blocks == 0)
    return {};
  return {std::to_string(status.st_dev), uint64_t{space.f_bavail} * space.f_frsize};
}

void SafeDisk::sync_tree(const Path& folder, const Path& /*except*/) {
  const Descriptor handle = open_descriptor(folder, O_RDONLY | O_DIRECTORY, "open");
  if (::syncfs(handle.get()) != 0) throw last_error("write", folder);
}

}  // namespace zludapack::inline platform
