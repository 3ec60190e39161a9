#include "platform/posix/native.hpp"

#include <fcntl.h>

#include <system_error>

namespace zludapack::inline platform {
namespace {

OsCause cause_of(int number) {
  switch (number) {
    case ENOENT:
      return OsCause::NotFound;
    case EACCES:
    case EPERM:
    case EROFS:
      return OsCause::Denied;
    case EBUSY:
    case ETXTBSY:
      return OsCause::InUse;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return OsCause::DiskFull;
    default:
      return OsCause::Other;
  }
}

}  // namespace

OsError last_error(std::string_view verb, const Path& path, int number) {
  return {cause_of(number), std::string(verb) + " " + path.display(), std::generic_category().message(number)};
}

size_t Descriptor::read_at(uint64_t offset, std::span<char> buffer, const Path& path) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = ::pread(number_, &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) throw last_error("read", path);
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

void Descriptor::write(std::string_view bytes, const Path& path) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0) throw last_error("write", path);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

Descriptor open_descriptor(const Path& path, int flags, std::string_view verb) {
  Descriptor file(::open(path.str().c_str(), flags | O_CLOEXEC, 0666));
  if (file.get() < 0) throw last_error(verb, path);
  return file;
}

}  // namespace zludapack::inline platform
