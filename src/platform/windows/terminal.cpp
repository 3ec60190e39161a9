#include "platform/system.hpp"

#include <conio.h>

#include <array>

#include "platform/windows/native.hpp"

namespace zludapack::inline platform {
namespace {

HANDLE handle_of(Stream stream) { return GetStdHandle(stream == Stream::Out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE); }

bool is_console(HANDLE handle) {
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) != FALSE;
}

}  // namespace

bool write_to(Stream stream, std::string_view text) {
  HANDLE handle = handle_of(stream);
  DWORD count = 0;
  if (!is_console(handle))
    return WriteFile(handle, text.data(), static_cast<DWORD>(text.size()), &count, nullptr) != FALSE;
  const std::wstring wide = widen(text);
  return WriteConsoleW(handle, wide.data(), static_cast<DWORD>(wide.size()), &count, nullptr) != FALSE;
}

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != FALSE &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != FALSE;
}

std::optional<size_t> terminal_width(Stream stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(handle_of(stream), &screen) == FALSE) return std::nullopt;
  return screen.dwSize.X;
}

bool owns_its_window() {
  std::array<DWORD, 2> processes{};
  return GetConsoleProcessList(processes.data(), processes.size()) == 1 && is_console(GetStdHandle(STD_INPUT_HANDLE)) &&
         is_console(handle_of(Stream::Out));
}

void wait_for_key() { _getwch(); }

bool has_keyboard() { return is_console(GetStdHandle(STD_INPUT_HANDLE)); }

std::string read_piped_input() {
  // A read that waits would also hold up every DLL that looks at its standard input as it loads.
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  std::array<char, 4096> bytes{};
  DWORD size = 0;
  if (PeekNamedPipe(input, nullptr, 0, nullptr, &size, nullptr) == FALSE || size == 0) return "";
  return ReadFile(input, bytes.data(), bytes.size(), &size, nullptr) != FALSE ? std::string(bytes.data(), size) : "";
}

void drop_typed_keys() { FlushConsoleInputBuffer(GetStdHandle(STD_INPUT_HANDLE)); }

std::optional<std::string> read_line() {
  std::array<wchar_t, 4096> line{};
  DWORD size = 0;
  ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), line.data(), line.size(), &size, nullptr);
  return size > 0 ? std::optional(narrow({line.data(), size})) : std::nullopt;
}

}  // namespace zludapack::inline platform
