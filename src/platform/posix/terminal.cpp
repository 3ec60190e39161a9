#include "platform/system.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace zludapack::inline platform {

bool write_to(Stream stream, std::string_view text) {
  std::FILE* file = stream == Stream::Out ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

bool is_terminal(Stream stream) {
  return ::isatty(stream == Stream::Out ? STDOUT_FILENO : STDERR_FILENO) == 1 && variable("TERM") != "dumb";
}

bool owns_its_window() { return false; }

void wait_for_key() { static_cast<void>(std::getchar()); }

bool has_keyboard() { return ::isatty(STDIN_FILENO) == 1; }

std::optional<std::string> read_line() {
  // Unlike read, poll is not restarted after Ctrl-C.
  pollfd input{STDIN_FILENO, POLLIN, 0};
  std::array<char, 4096> line{};
  const ssize_t size = ::poll(&input, 1, -1) == 1 ? ::read(STDIN_FILENO, line.data(), line.size()) : 0;
  return size > 0 ? std::optional(std::string(line.data(), static_cast<size_t>(size))) : std::nullopt;
}

std::string read_piped_input() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return !has_keyboard() && ::poll(&input, 1, 0) == 1 ? read_line().value_or("") : "";
}

void drop_typed_keys() { ::tcflush(STDIN_FILENO, TCIFLUSH); }

std::optional<size_t> terminal_width(Stream stream) {
  winsize size{};
  const bool is_known = ::ioctl(stream == Stream::Out ? STDOUT_FILENO : STDERR_FILENO, TIOCGWINSZ, &size) == 0;
  return is_known && size.ws_col > 0 ? std::optional<size_t>(size.ws_col) : std::nullopt;
}

}  // namespace zludapack::inline platform
