#include "base/terminal.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/system.hpp"

namespace zludapack {

bool write_to(Stream stream, std::string_view text) {
  std::FILE* file = stream == Stream::Out ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

bool is_terminal(Stream stream) {
  return ::isatty(stream == Stream::Out ? STDOUT_FILENO : STDERR_FILENO) == 1 && variable("TERM") != "dumb";
}

bool owns_its_window() { return false; }

void wait_for_key() { static_cast<void>(std::getchar()); }

}  // namespace zludapack
