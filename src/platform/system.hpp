#pragma once

#include "util/path.hpp"
#include "util/stream.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

// What differs between the platforms, apart from files, processes and the terminal.

extern const char kPathListSeparator;

/// Sets up the locale, Ctrl-C and the like, and returns the arguments in UTF-8 without the program's name.
Strings start_process(int argc, char** argv);

/// An environment variable, unless it is unset or empty.
std::optional<std::string> variable(const std::string& name);
/// Whether a variable is set to anything but a word for "off".
bool is_switched_on(const std::string& name);
/// The folders on PATH.
std::vector<Path> search_path();
/// On Windows, `program` may lack its ".exe".
std::optional<Path> find_on_path(const std::string& program);
Path user_cache_folder();
Path temporary_folder();
/// The memory that programs can take without swapping.
uint64_t free_memory();
/// The file that this program runs from.
Path own_program();
bool is_own_program(const Path& path);
std::string user_name();
/// The data resource of that number in this program's file. Empty if there is none, as off Windows.
std::string own_resource(int number);

/// One argument of a command that the user will paste into this platform's shell.
std::string shell_word(std::string_view text);
/// The shell that `env` writes for unless it is told.
std::string_view default_shell();

/// System32. Only a machine that has one can run Windows programs.
std::optional<Path> windows_system_folder();
/// Whether a program that uses Windows' ANSI calls can open the path, by its long or its short name.
bool has_ansi_name(const Path& path);

/// Whether Windows lets programs open paths of 260 characters and more. It does not by default.
bool allows_long_paths();
/// Whether Windows blocks programs and DLLs that are not signed.
bool has_smart_app_control();

/// While one lives, the PC does not go to sleep by itself, as it otherwise does however busy it is.
class StayAwake final : public Interface {
 public:
  StayAwake();
  ~StayAwake() override;
};

struct ProxySettings {
  std::string servers;  ///< "host:port", or "http=host:port;https=host:port"
  std::string bypass;   ///< patterns between semicolons
};

struct BusyFile {
  Path path;
  Strings programs;  ///< empty if the system does not tell
};
/// The first of the files that a program holds open or has loaded. Waits out the brief locks of scanners.
std::optional<BusyFile> find_busy_file(const std::vector<Path>& files);

/// A display adapter that Windows has a driver's key or a device for.
struct DisplayAdapter {
  std::string name;
  std::string device_id;  ///< such as "PCI\VEN_1002&DEV_73FF&REV_C7"
  std::string provider;   ///< who made its driver
  std::string driver_version;
  /// Windows keeps a card's keys after it is taken out, until someone uninstalls the device.
  bool removed = false;
};

/// None off Windows.
std::vector<DisplayAdapter> display_adapters();

// The proxy in Windows' Internet settings, which libcurl does not read.

struct SystemProxy {
  ProxySettings settings;  ///< empty for a direct connection
  /// Why the setup script that the settings name gave no answer. Then `settings` are those that were typed in.
  std::string script_problem;
};

/// Runs the setup script for this URL, if the settings name one or the network offers one.
SystemProxy system_proxy_for(const std::string& url);

/// A path as users type or paste it: without the quotes that shells leave on `"C:\my app\"`, and with the
/// placeholders of `hide_user` filled in, so that a command from a report works in every shell.
Path typed_path(std::string_view text);

/// The text with the user's home folder and name replaced in its paths.
std::string hide_user(std::string text);

enum class Stream { Out, Err };

/// Writes UTF-8 so that it arrives whole on a console, in a pipe or in a file. Returns false if it cannot.
bool write_to(Stream stream, std::string_view text);
/// Whether the stream is a terminal that takes ANSI colours and cursor moves.
bool is_terminal(Stream stream);

/// In characters. Nothing if the stream is no terminal.
std::optional<size_t> terminal_width(Stream stream);
/// Whether the window was opened for this program alone, as after a double click, and will close with it.
bool owns_its_window();
void wait_for_key();

/// Whether standard input is a terminal.
bool has_keyboard();
/// So that an Enter that was pressed during a long wait answers nothing.
void drop_typed_keys();
/// Nothing at the end of the input, or on Ctrl-C.
std::optional<std::string> read_line();
/// What another program has written to standard input since the last call. It never waits.
std::string read_piped_input();

}  // namespace zludapack::inline platform
