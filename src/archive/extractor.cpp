#include "archive/extractor.hpp"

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

void Extractor::add(const Path& path, uint64_t size, Source& source) {
  if (size > kTaskSize) return add_large(path, source);
  batch_.emplace_back(path, read_all(source, size, path.name()));
  batch_size_ += size;
  if (batch_size_ >= kTaskSize || batch_.size() == kFilesPerTask) submit_batch();
}

void Extractor::add_large(const Path& path, Source& source) {
  const std::shared_ptr<OutputFile> file = disk_.create(path);
  for (auto block = source.next(); !block.empty(); block = source.next()) {
    for (size_t at = 0; at < block.size(); at += kTaskSize)
      submit(pieces_, [file, piece = std::string(block.substr(at, kTaskSize))] { file->write(piece); });
  }
  submit(pieces_, [file] { file->close(); });
}

void Extractor::submit_batch() {
  batch_size_ = 0;
  submit(small_files_, [&disk = disk_, batch = std::exchange(batch_, {})] {
    for (const auto& [path, bytes] : batch) {
      const auto file = disk.create(path);
      file->write(bytes);
      file->close();
    }
  });
}

void Extractor::finish() {
  submit_batch();
  for (auto* work : {&small_files_, &pieces_}) {
    while (!work->empty()) work->take();
  }
}

}  // namespace zludapack
