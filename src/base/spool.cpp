#include "base/spool.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace zludapack {

void Spool::append(std::string_view bytes) {
  if (!file_ && memory_.size() + bytes.size() <= in_memory_) {
    // Growing step by step would copy it all again and again.
    if (memory_.size() + bytes.size() > kMiB) memory_.reserve(in_memory_);
    memory_ += bytes;
    return;
  }
  try {
    if (!file_) file_ = make_scratch_file();
    file_->append(bytes);
  } catch (const OsError& error) {
    throw error.within("the folder for temporary files")
        .with_remedy("see that it exists and has room, or name another in the variable TMP (on Linux, TMPDIR)");
  }
}

size_t Spool::read_at(uint64_t offset, std::span<char> buffer) const {
  const size_t count = offset < memory_.size() ? memory_.copy(buffer.data(), buffer.size(), offset) : 0;
  if (count == buffer.size() || !file_) return count;
  return count + file_->read_at(offset + count - memory_.size(), buffer.subspan(count));
}

}  // namespace zludapack
