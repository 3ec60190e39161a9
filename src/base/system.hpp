#pragma once

// What differs between the platforms, apart from files, processes and the terminal.

#include <optional>

#include "base/path.hpp"
#include "base/text.hpp"

namespace zludapack {

extern const char kPathSeparator;
extern const char kPathListSeparator;

/// Sets up the locale, Ctrl-C and the like, and returns the arguments in UTF-8 without the program's name.
Strings start_process(int argc, char** argv);

/// An environment variable, unless it is unset or empty.
std::optional<std::string> variable(const std::string& name);
/// Whether a variable is set to anything but a word for "off".
bool is_switched_on(const std::string& name);
/// The folders on PATH.
std::vector<Path> search_path();
Path user_cache_folder();
Path temporary_folder();
/// The memory that programs can take without swapping.
uint64_t free_memory();
/// The file that this program runs from.
Path own_program();
bool is_own_program(const Path& path);
std::string user_name();

/// Between UTF-8 and the platform's wide characters.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
std::string unicode_lower(std::string_view text);
/// One argument of a command that the user will paste into this platform's shell.
std::string shell_word(std::string_view text);
/// The shell that `env` writes for unless it is told.
std::string_view default_shell();

/// System32. Only a machine that has one can run Windows programs.
std::optional<Path> windows_system_folder();
/// The `DriverVersion` of each AMD display adapter in the registry.
Strings amd_driver_versions();
/// Whether a program that uses Windows' ANSI calls can open the path, by its long or its short name.
bool has_ansi_name(const Path& path);

/// Whether Windows lets Python open paths of 260 characters and more. It does not by default.
bool allows_long_paths();

struct ProxySettings {
  std::string servers;  ///< "host:port", or "http=host:port;https=host:port"
  std::string bypass;   ///< patterns between semicolons
};
/// The proxy in Windows' Internet settings, which libcurl does not read.
std::optional<ProxySettings> system_proxy();

struct BusyFile {
  Path path;
  Strings programs;  ///< empty if the system does not tell
};
/// The first of the files that a program holds open or has loaded. Waits out the brief locks of scanners.
std::optional<BusyFile> find_busy_file(const std::vector<Path>& files);

}  // namespace zludapack
