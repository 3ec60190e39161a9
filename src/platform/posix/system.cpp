#include <malloc.h>

#include <climits>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <cwctype>

#include "platform/system.hpp"
#include "util/threads.hpp"

namespace zludapack::inline platform {
namespace {

extern "C" void on_interrupt(int signal) {
  if (request_interrupt()) return;
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

}  // namespace

const char kPathListSeparator = ':';

Strings start_process(int argc, char** argv) {
  // libarchive converts names through the locale, and ours are UTF-8 whatever the user's is.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
#ifdef __GLIBC__
  // Left to itself, glibc comes to keep chunk-sized buffers in its heaps, and they fragment them by 30 MB and more.
  ::mallopt(M_MMAP_THRESHOLD, 16'000'000);
  ::mallopt(M_TRIM_THRESHOLD, 32'000'000);
#endif
  // zip stores local times, which must not depend on where a bundle is packed.
  ::setenv("TZ", "UTC0", 1);
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, on_interrupt));
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  return {argv + std::min(argc, 1), argv + argc};
}

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Path user_cache_folder() {
  if (const auto folder = variable("XDG_CACHE_HOME")) return Path(*folder) / "zludapack";
  return Path(variable("HOME").value_or(".")) / ".cache/zludapack";
}

Path temporary_folder() { return Path(variable("TMPDIR").value_or("/tmp")); }

std::string own_resource(int /*number*/) { return ""; }

Path own_program() { return Path("/proc/self/exe"); }

std::string user_name() { return variable("USER").value_or(""); }

std::string shell_word(std::string_view text) {
  return is_word(text, "/._-+:=,@") ? std::string(text) : "'" + replace_all(std::string(text), "'", "'\\''") + "'";
}

std::string_view default_shell() { return "bash"; }

std::optional<Path> windows_system_folder() { return std::nullopt; }

uint64_t free_memory() { return static_cast<uint64_t>(::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE)); }

bool allows_long_paths() { return false; }

bool has_smart_app_control() { return false; }

StayAwake::StayAwake() = default;

StayAwake::~StayAwake() = default;

bool has_ansi_name(const Path& /*path*/) { return true; }

// Here a file can be moved and removed while a program has it open, and the program is none the worse.
std::optional<BusyFile> find_busy_file(const std::vector<Path>& /*files*/) { return std::nullopt; }

std::vector<DisplayAdapter> display_adapters() { return {}; }

SystemProxy system_proxy_for(const std::string& /*url*/) { return {}; }

}  // namespace zludapack::inline platform

namespace zludapack::inline util {

const char kPathSeparator = '/';

std::string unicode_lower(std::string_view text) {
  if (!is_utf8(text)) return lower(text);
  std::wstring wide = widen(text);
  // Windows compares by upper case. Letters that would turn into ASCII ones (the dotless i) stay apart there.
  for (wchar_t& c : wide) {
    const wint_t folded = std::towlower(std::towupper(static_cast<wint_t>(c)));
    if (c < 0x80 || folded >= 0x80) c = static_cast<wchar_t>(folded);
  }
  return narrow(wide);
}

}  // namespace zludapack::inline util
