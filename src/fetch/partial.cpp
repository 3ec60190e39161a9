#include "fetch/partial.hpp"

#include <utility>

#include "error/error.hpp"
#include "platform/files.hpp"
#include "util/threads.hpp"

namespace zludapack {

Partial::Partial(Disk& disk, const Path& path, const std::string& label, Reporter& reporter)
    : disk_(disk), path_(path), size_(inspect(path).size) {
  if (size_ > 0) hash_with_progress(open_file(path), *hash_, label, reporter);
}

void Partial::append(std::string_view bytes) {
  if (path_ && !file_) file_ = disk_.append(*path_);
  path_ ? file_->write(bytes) : spool_->append(bytes);
  hash_->write(bytes);
  size_ += bytes.size();
}

void Partial::discard() {
  file_.reset();
  if (path_) disk_.remove_file(*path_);
  spool_ = std::make_shared<Spool>();
  hash_ = std::make_unique<Sha256>();
  size_ = 0;
  is_in_doubt = false;
}

Bytes Partial::bytes() {
  if (file_) std::exchange(file_, nullptr)->close();
  if (!path_ || size_ == 0) return spool_;
  Bytes bytes = open_file(*path_);
  // The hash is of what we wrote, so it says nothing of a file that something else has removed or emptied since.
  if (bytes->size() != size_) throw OsError(OsCause::NotFound, "read " + path_->display(), "a part of it is gone");
  return bytes;
}

void hash_with_progress(const Bytes& bytes, Sha256& hash, const std::string& label, Reporter& reporter) {
  const auto source = stream_of(bytes);
  uint64_t done = 0;
  for (auto block = source->next(); !block.empty(); block = source->next()) {
    check_interrupt();
    hash.write(block);
    reporter.progress({Phase::Verify, label, done += block.size(), bytes->size()});
  }
}

}  // namespace zludapack
