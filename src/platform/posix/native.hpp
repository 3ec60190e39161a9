#pragma once

#include <unistd.h>

#include <cerrno>
#include <span>
#include <utility>

#include "error/error.hpp"
#include "util/path.hpp"

namespace zludapack::inline platform {

/// The error that `errno` describes.
OsError last_error(std::string_view verb, const Path& path, int number = errno);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  size_t read_at(uint64_t offset, std::span<char> buffer, const Path& path) const;
  void write(std::string_view bytes, const Path& path) const;

 private:
  int number_;
};

Descriptor open_descriptor(const Path& path, int flags, std::string_view verb);

}  // namespace zludapack::inline platform
