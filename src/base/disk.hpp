#pragma once

#include <functional>

#include "base/path.hpp"
#include "base/stream.hpp"

namespace zludapack {

class OutputFile : public Sink {
 public:
  /// Returns once the bytes would survive a power cut.
  virtual void sync() = 0;
  /// Reports the errors that the destructor would have to swallow.
  virtual void close() = 0;
};

/// An OS lock. It ends with this object or with the process, and takes its file away with it.
class FileLock : public Interface {};

/// The changes to the disk that destroy nothing. Code that works among the user's files is given no more than this.
class SafeDisk : public Interface {
 public:
  /// Fails if the path exists.
  virtual std::unique_ptr<OutputFile> create(const Path& path) = 0;
  /// Fails if `to` exists, and never copies.
  virtual void rename(const Path& from, const Path& to) = 0;
  /// Returns whether it was missing.
  virtual bool make_folder(const Path& path) = 0;
  /// Removes it only if it is there and empty.
  virtual void remove_folder(const Path& path) = 0;
  /// Returns once the changes to the folder's entries would survive a power cut.
  virtual void sync_folder(const Path& path) = 0;
  /// The same for all that is below it. Far cheaper than syncing each file as it is written.
  virtual void sync_tree(const Path& folder);
  /// Null if another holds the lock.
  virtual std::unique_ptr<FileLock> try_lock(const Path& path) = 0;
};

/// Every change to the disk goes through here, so that tests can fail each one.
/// A function that is not given a disk changes nothing.
class Disk : public SafeDisk {
 public:
  /// For unfinished downloads only.
  virtual std::unique_ptr<OutputFile> append(const Path& path) = 0;
  virtual void replace(const Path& from, const Path& to) = 0;
  /// Removes a file or a link, if there is one.
  virtual void remove_file(const Path& path) = 0;
};

Disk& real_disk();

/// Returns the folders that it made, outermost first.
std::vector<Path> make_folders(SafeDisk& disk, const Path& path);
/// Does not follow links.
void remove_tree(Disk& disk, const Path& path);
/// Takes the lock once it is free, unless interrupted.
std::unique_ptr<FileLock> wait_for_lock(Disk& disk, const Path& path);
/// For destructors and failure paths, where a second error would hide the first. Returns whether it worked.
bool try_to(const std::function<void()>& clean_up) noexcept;

/// A file that appears whole on `commit`, or not at all.
class AtomicFile final : public Sink {
 public:
  AtomicFile(Disk& disk, Path path);
  ~AtomicFile() override;
  void write(std::string_view bytes) override { file_->write(bytes); }
  /// Syncs and closes the file, still under its temporary name.
  void seal();
  void commit();

 private:
  Disk& disk_;
  Path path_;
  Path temporary_;
  std::unique_ptr<OutputFile> file_;
};

void write_file(Disk& disk, const Path& path, Source& source);
void write_file(Disk& disk, const Path& path, std::string bytes);
/// A name that no other run uses, and that no bundle's name is a prefix of.
std::string temporary_name();

}  // namespace zludapack
