#include "files/writing.hpp"

#include <utility>

#include "error/error.hpp"
#include "platform/files.hpp"

namespace zludapack::inline files {
namespace {

constexpr std::string_view kLockEnding = ".lock";

Path lock_of(const Path& folder) { return Path(folder.str() + std::string(kLockEnding)); }

void clear_abandoned(Disk& disk, const Path& parent) {
  for (std::string name : list_folder(parent, ".zludapack-????????????????.tmp*")) {
    if (name.ends_with(kLockEnding)) name.resize(name.size() - kLockEnding.size());
    if (!name.ends_with(".tmp")) continue;
    // One that another user left may be out of our reach, and is no reason to stop.
    try_to([&] {
      if (const auto lock = disk.try_lock(lock_of(parent / name))) remove_tree(disk, parent / name);
    });
  }
}

constexpr uint64_t kTaskSize = 2 * kMiB;
constexpr size_t kFilesPerTask = 64;
/// With every core decoding, a writer can wait milliseconds for its turn.
constexpr size_t kSpareTasks = 4;

template <typename Task>
void submit(OrderedWork<void>& work, Task task) {
  check_interrupt();
  if (work.is_full(kSpareTasks)) work.take();
  work.add(std::move(task));
}

}  // namespace

WorkFolder::WorkFolder(Disk& disk, const Path& parent) : disk_(disk), path_(parent / temporary_name()) {
  clear_abandoned(disk, parent);
  lock_ = wait_for_lock(disk, lock_of(path_));
  disk.make_folder(path_);
}

WorkFolder::~WorkFolder() {
  try_to_clean_up([&] { remove_tree(disk_, path_); });
}

void WorkFolder::publish(const std::string& name) {
  disk_.replace(path_ / name, path_.parent() / name);
  disk_.sync_folder(path_.parent());
}

void write_file(Disk& disk, const Path& path, const Bytes& bytes) {
  WorkFolder work(disk, path.parent());
  const auto file = disk.create(work.path() / path.name());
  copy(*stream_of(bytes), *file);
  file->sync();
  file->close();
  work.publish(path.name());
}

TreeWriter::TreeWriter(SafeDisk& disk, Path root, unsigned jobs)
    : disk_(disk), root_(std::move(root)), small_files_(jobs) {
  for (const auto& made : make_folders(disk, root_)) disk.sync_folder(made.parent());
}

void TreeWriter::add_folder(const RelPath& path) {
  const std::scoped_lock lock(folders_mutex_);
  if (!folders_.contains(path)) disk_.make_folder(place_for(path));
  folders_.insert(path);
}

Path TreeWriter::place_for(const RelPath& file) {
  if (const auto folder = file.parent()) add_folder(*folder);
  return root_ / file;
}

void TreeWriter::add(const RelPath& path, uint64_t size, Source& source) {
  if (size <= kTaskSize) {
    batch_.emplace_back(place_for(path), read_all(source, size, path.name()));
    batch_size_ += size;
    if (batch_size_ >= kTaskSize || batch_.size() == kFilesPerTask) submit_batch();
    return;
  }
  const std::shared_ptr<OutputFile> file = disk_.create(place_for(path));
  for (auto block = source.next(); !block.empty(); block = source.next()) {
    for (size_t at = 0; at < block.size(); at += kTaskSize)
      submit(pieces_, [file, piece = std::string(block.substr(at, kTaskSize))] { file->write(piece); });
  }
  submit(pieces_, [file] { file->close(); });
}

void TreeWriter::write(const RelPath& path, const std::function<void(Sink&)>& fill) {
  const auto file = create(path);
  fill(*file);
  file->close();
}

void TreeWriter::submit_batch() {
  batch_size_ = 0;
  submit(small_files_, [&disk = disk_, batch = std::exchange(batch_, {})] {
    for (const auto& [path, bytes] : batch) {
      const auto file = disk.create(path);
      file->write(bytes);
      file->close();
    }
  });
}

void TreeWriter::finish() {
  if (!batch_.empty()) submit_batch();
  for (auto* work : {&small_files_, &pieces_}) {
    while (!work->empty()) work->take();
  }
  disk_.sync_tree(root_, {});
}

}  // namespace zludapack::inline files
