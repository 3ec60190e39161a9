#include "platform/system.hpp"

#include <fmt/format.h>

#include <ctime>
#include <utility>

#include "platform/files.hpp"
#include "platform/windows/native.hpp"
#include "util/threads.hpp"

// These need windows.h first.
#include <restartmanager.h>
#include <shellapi.h>

namespace zludapack::inline platform {
namespace {

BOOL WINAPI on_interrupt(DWORD event) {
  return static_cast<BOOL>((event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) && request_interrupt());
}

/// In `"C:\my app\" --rocm 6`, the user means the quote to end the path. Windows takes it for an escaped one.
std::wstring with_paths_closed(std::wstring_view line) {
  std::wstring closed;
  bool quoted = false;
  size_t backslashes = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool escaped = backslashes % 2 == 1;
    const bool closes = quoted && (i + 1 == line.size() || line[i + 1] == L' ');
    if (line[i] == L'"' && escaped && closes) closed += L'\\';
    if (line[i] == L'"' && (!escaped || closes)) quoted = !quoted;
    backslashes = line[i] == L'\\' ? backslashes + 1 : 0;
    closed += line[i];
  }
  return closed;
}

/// 0 if it is not set.
DWORD control_setting(const std::wstring& key, const wchar_t* name) {
  DWORD value = 0;
  DWORD size = sizeof value;
  RegGetValueW(HKEY_LOCAL_MACHINE, (LR"(SYSTEM\CurrentControlSet\Control\)" + key).c_str(), name, RRF_RT_REG_DWORD,
               nullptr, &value, &size);
  return value;
}

bool fits_code_page(const std::wstring& text) {
  if (GetACP() == CP_UTF8) return true;
  BOOL lost = FALSE;
  WideCharToMultiByte(CP_ACP, WC_NO_BEST_FIT_CHARS, text.c_str(), -1, nullptr, 0, nullptr, &lost);
  return lost == FALSE;
}

/// The programs that the Restart Manager sees using a file. Scanners run as services, and soon let go.
Strings programs_using(const std::vector<Path>& files) {
  DWORD session = 0;
  std::wstring key(CCH_RM_SESSION_KEY + 1, L'\0');
  if (RmStartSession(&session, 0, key.data()) != ERROR_SUCCESS) return {};
  std::vector<std::wstring> names;
  std::vector<const wchar_t*> pointers;
  names.reserve(files.size());
  pointers.reserve(files.size());
  for (const auto& file : files) pointers.push_back(names.emplace_back(widen(file.display())).c_str());
  std::vector<RM_PROCESS_INFO> users(64);
  UINT needed = 0;
  auto count = static_cast<UINT>(users.size());
  DWORD reasons = 0;
  const bool listed = RmRegisterResources(session, static_cast<UINT>(pointers.size()), pointers.data(), 0, nullptr, 0,
                                          nullptr) == ERROR_SUCCESS &&
                      RmGetList(session, &needed, &count, users.data(), &reasons) == ERROR_SUCCESS;
  RmEndSession(session);
  Strings programs;
  for (const auto& user : std::span(users.data(), listed ? count : 0)) {
    const DWORD id = user.Process.dwProcessId;
    if (id == 0 || id == GetCurrentProcessId() || user.ApplicationType == RmService ||
        user.ApplicationType == RmCritical) {
      continue;
    }
    programs.push_back(fmt::format("{} (process {})", narrow(user.strAppName), id));
  }
  return programs;
}

/// Nothing is written: asking for the right is how Windows tells that a DLL is loaded.
bool is_held(const Path& file) {
  return !open_handle(file, FILE_WRITE_DATA | DELETE, kShareAll, OPEN_EXISTING) &&
         GetLastError() == ERROR_SHARING_VIOLATION;
}

}  // namespace

const char kPathListSeparator = ';';

Strings start_process(int /*argc*/, char** /*argv*/) {
  // No dialog for an empty drive, or for a child that lacks a DLL. And no DLL from the Downloads folder.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
  SetConsoleCtrlHandler(on_interrupt, TRUE);
  // zip stores local times, which must not depend on where a bundle is packed.
  const auto zone = variable("TZ");
  _putenv("TZ=UTC0");
  _tzset();
  // The C runtime has a copy of its own, and the programs that this one starts get the user's.
  SetEnvironmentVariableW(L"TZ", zone ? widen(*zone).c_str() : nullptr);
  int count = 0;
  const std::shared_ptr<wchar_t*> words(CommandLineToArgvW(with_paths_closed(GetCommandLineW()).c_str(), &count),
                                        LocalFree);
  Strings arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(narrow(words.get()[i]));
  return arguments;
}

std::optional<std::string> variable(const std::string& name) {
  const std::wstring value = fetch_text(
      [&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(widen(name).c_str(), buffer, size); });
  if (value.empty()) return std::nullopt;
  return narrow(value);
}

Path user_cache_folder() {
  const auto local = variable("LOCALAPPDATA");
  return (local ? Path(*local) : temporary_folder()) / "zludapack/cache";
}

Path temporary_folder() {
  return Path(narrow(fetch_text([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); })));
}

std::string own_resource(int number) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  HRSRC found = FindResourceW(nullptr, MAKEINTRESOURCEW(number), MAKEINTRESOURCEW(10));
  if (found == nullptr) return "";
  return {static_cast<const char*>(LockResource(LoadResource(nullptr, found))), SizeofResource(nullptr, found)};
}

Path own_program() {
  std::wstring name(32768, L'\0');
  name.resize(GetModuleFileNameW(nullptr, name.data(), static_cast<DWORD>(name.size())));
  return from_long_form(name);
}

std::string user_name() { return variable("USERNAME").value_or(""); }

std::string shell_word(std::string_view text) {
  if (is_word(text, "\\/._-+:=@")) return std::string(text);
  // PowerShell expands these even in double quotes. cmd has no single quotes, but there they do no harm.
  if (text.find_first_of("$`") != std::string_view::npos) return "'" + replace_all(std::string(text), "'", "''") + "'";
  return '"' + std::string(text) + '"';
}

std::string_view default_shell() { return "powershell"; }

std::optional<Path> windows_system_folder() {
  return Path(narrow(fetch_text([](wchar_t* buffer, DWORD size) { return GetSystemDirectoryW(buffer, size); })));
}

uint64_t free_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return std::min(status.ullAvailPhys, status.ullAvailPageFile);
}

bool allows_long_paths() { return control_setting(L"FileSystem", L"LongPathsEnabled") != 0; }

// 2 is its trial, in which it blocks nothing.
bool has_smart_app_control() { return control_setting(LR"(CI\Policy)", L"VerifiedAndReputablePolicyState") == 1; }

StayAwake::StayAwake() { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED); }

StayAwake::~StayAwake() { SetThreadExecutionState(ES_CONTINUOUS); }

bool has_ansi_name(const Path& path) {
  const std::wstring name = long_form(path);
  const auto usable = [](const std::wstring& text) {
    return !text.empty() && text.size() < MAX_PATH && fits_code_page(text);
  };
  return usable(name) ||
         usable(fetch_text([&](wchar_t* buffer, DWORD size) { return GetShortPathNameW(name.c_str(), buffer, size); }));
}

std::optional<BusyFile> find_busy_file(const std::vector<Path>& files) {
  if (files.empty()) return std::nullopt;
  const ULONGLONG deadline = GetTickCount64() + 10'000;
  for (const auto& file : files) {
    // A read-only file refuses that for its own reason, so only the Restart Manager can tell of it.
    const DWORD attributes = GetFileAttributesW(long_form(file).c_str());
    bool ask = attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_READONLY) != 0;
    while (std::exchange(ask, false) || is_held(file)) {
      Strings programs = programs_using({file});
      if (!programs.empty()) return BusyFile{file, std::move(programs)};
      if (GetTickCount64() >= deadline && is_held(file)) return BusyFile{file, {}};
      pause_for(std::chrono::milliseconds(100));
    }
  }
  return std::nullopt;
}

}  // namespace zludapack::inline platform

namespace zludapack::inline util {

const char kPathSeparator = '\\';

std::string unicode_lower(std::string_view text) {
  std::wstring wide = widen(text);
  CharUpperBuffW(wide.data(), static_cast<DWORD>(wide.size()));
  CharLowerBuffW(wide.data(), static_cast<DWORD>(wide.size()));
  return narrow(wide);
}

}  // namespace zludapack::inline util
