#include "platform/windows/native.hpp"

#include <fmt/format.h>

#include <atomic>

#include "platform/files.hpp"
#include "util/threads.hpp"

namespace zludapack::inline platform {
namespace {

OsCause cause_of(DWORD number) {
  switch (number) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
      return OsCause::NotFound;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
      return OsCause::Denied;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
      return OsCause::InUse;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case 1295:  // ERROR_DISK_QUOTA_EXCEEDED; MinGW's headers lack this name and the next three
      return OsCause::DiskFull;
    case 225:  // ERROR_VIRUS_INFECTED
    case 226:  // ERROR_VIRUS_DELETED
      return OsCause::Antivirus;
    case 4551:  // ERROR_SYSTEM_INTEGRITY_POLICY_VIOLATION
      return OsCause::SmartAppControl;
    default:
      return OsCause::Other;
  }
}

}  // namespace

std::wstring fetch_text(const std::function<DWORD(wchar_t*, DWORD)>& call) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD size = call(text.data(), static_cast<DWORD>(text.size()));
    const bool fitted = size < text.size();
    text.resize(fitted ? size : size + 1);
    if (fitted) return text;
  }
}

std::wstring long_form(const Path& path) {
  const std::wstring given = widen(path.empty() ? "." : path.display());
  std::wstring full =
      fetch_text([&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(given.c_str(), size, buffer, nullptr); });
  if (full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) return full;
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC\)" + full.substr(2) : LR"(\\?\)" + full;
}

Path from_long_form(std::wstring_view text) {
  if (text.starts_with(LR"(\\?\UNC\)")) return Path("//" + narrow(text.substr(8)));
  return Path(narrow(text.substr(text.starts_with(LR"(\\?\)") ? 4 : 0)));
}

OsError last_error(std::string_view verb, const Path& path, DWORD number) {
  std::wstring reason(512, L'\0');
  reason.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, number, 0,
                               reason.data(), static_cast<DWORD>(reason.size()), nullptr));
  return {cause_of(number), fmt::format("{} {}", verb, path.display()),
          fmt::format("{} (Windows error {})", trim(narrow(reason), " .\r\n"), number)};
}

void fail_to_make(std::string_view verb, const Path& path, DWORD number) {
  // A missing folder gives ERROR_PATH_NOT_FOUND. This other error makes no sense for a name that is to be made.
  if (number != ERROR_FILE_NOT_FOUND || !is_folder(path.parent())) throw last_error(verb, path, number);
  throw Error(
      Fault::System, "access-denied",
      fmt::format("cannot {} {}: Windows' Controlled Folder Access seems to protect that folder", verb, path.display()),
      Fix("allow zludapack.exe in Windows Security > Ransomware protection")
          .or_else("use a folder outside Documents, Pictures, Videos, Music and Desktop"));
}

bool is_absence(DWORD number) {
  return cause_of(number) == OsCause::NotFound || number == ERROR_INVALID_NAME || number == ERROR_DIRECTORY ||
         number == ERROR_BAD_NETPATH || number == ERROR_BAD_NET_NAME || number == ERROR_NOT_READY ||
         number == ERROR_BAD_PATHNAME;
}

bool patiently(const std::function<bool()>& call) {
  constexpr ULONGLONG kPatience = 10'000;
  // A denial can also be for good, and then usually holds for many files. Each that lasts makes the next wait shorter.
  static std::atomic<ULONGLONG> patience_with_denial = kPatience;
  const ULONGLONG start = GetTickCount64();
  for (int wait = 10;; wait = std::min(wait * 2, 250)) {
    if (call()) return true;
    const DWORD number = GetLastError();
    const bool is_denied = number == ERROR_ACCESS_DENIED;
    if (!is_denied && number != ERROR_SHARING_VIOLATION && number != ERROR_LOCK_VIOLATION) return false;
    if (GetTickCount64() - start >= (is_denied ? patience_with_denial.load() : kPatience)) {
      if (is_denied) patience_with_denial = std::max<ULONGLONG>(patience_with_denial / 4, 30);
      return false;
    }
    pause_for(std::chrono::milliseconds(wait));
  }
}

void Handle::write(std::string_view bytes, const Path& path) const {
  while (!bytes.empty()) {
    DWORD count = 0;
    // An offset of all ones means the end of the file, wherever reads have left the position.
    OVERLAPPED end{};
    end.Offset = end.OffsetHigh = MAXDWORD;
    if (WriteFile(handle_, bytes.data(), static_cast<DWORD>(std::min(bytes.size(), kGiB)), &count, &end) == FALSE) {
      throw last_error("write", path);
    }
    bytes.remove_prefix(count);
  }
}

Handle open_handle(const Path& path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags) {
  const std::wstring name = long_form(path);
  return Handle(CreateFileW(name.c_str(), access, sharing, nullptr, disposition, flags, nullptr));
}

}  // namespace zludapack::inline platform
