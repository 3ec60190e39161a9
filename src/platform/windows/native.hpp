#pragma once

#include <windows.h>

#include <functional>
#include <span>
#include <utility>

#include "error/error.hpp"
#include "platform/system.hpp"

namespace zludapack::inline platform {

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Absolute and with `\\?\` in front, which lifts the limit of 260 characters.
std::wstring long_form(const Path& path);
Path from_long_form(std::wstring_view text);
/// Calls a function that fills a buffer, or else returns the size that it needs. Empty if it fails.
std::wstring fetch_text(const std::function<DWORD(wchar_t*, DWORD)>& call);

OsError last_error(std::string_view verb, const Path& path, DWORD number = GetLastError());
/// Throws the error for a file or folder that could not be made.
[[noreturn]] void fail_to_make(std::string_view verb, const Path& path, DWORD number = GetLastError());
bool is_absence(DWORD number);
/// Repeats a call for about 10 seconds while it fails as it does when a scanner holds the file. Obeys Ctrl-C.
bool patiently(const std::function<bool()>& call);

/// A function of one of Windows' DLLs, which is loaded only now. As an import it would slow every start, and Windows
/// would look for it first beside the exe, which is often in the Downloads folder.
template <typename Function>
Function* system_function(const wchar_t* dll, const char* name) {
  const HMODULE library = LoadLibraryExW(dll, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  const FARPROC address = library != nullptr ? GetProcAddress(library, name) : nullptr;
  if (address == nullptr) throw last_error("load", from_long_form(dll));
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(address));
}

/// Owns a kernel handle.
class Handle {
 public:
  explicit Handle(HANDLE handle = nullptr) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != nullptr) CloseHandle(handle_);
  }

  explicit operator bool() const { return handle_ != nullptr; }
  HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  void write(std::string_view bytes, const Path& path) const;

 private:
  HANDLE handle_;
};

Handle open_handle(const Path& path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags = 0);

}  // namespace zludapack::inline platform
