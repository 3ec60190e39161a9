#include "base/tree_writer.hpp"

#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace zludapack {
namespace {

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
  disk_.sync_tree(root_);
}

}  // namespace zludapack
