#pragma once

// Windows' own dialogs, and the desktop. Elsewhere there is no window, and the rest is never called.

#include <functional>
#include <map>

#include "util/path.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

/// Closes the console, unless no window can be shown in its place. Returns whether it did.
bool leave_console_for_window();

struct DialogProgress {
  std::string text;
  std::optional<double> share;  ///< from 0 to 1, if that is known
  bool has_ended = false;
};

/// Every text is shown as it is.
struct Dialog {
  std::string title;
  std::string heading;
  std::string text;
  std::string details;  ///< folded away
  /// Each has a label, and may have a smaller line below that.
  std::vector<std::pair<std::string, std::string>> buttons;
  std::optional<size_t> usual;  ///< the button that Enter presses; without one, that closes the dialog
  std::string tick_box;
  bool is_problem = false;
  /// With these it shows a bar, and stays until the work has ended. Closing it only calls `cancel`.
  std::function<DialogProgress()> poll;
  std::function<void()> cancel;
};

struct DialogAnswer {
  std::optional<size_t> button;  ///< nothing if the user closed it
  bool is_ticked = false;
};
DialogAnswer show_dialog(const Dialog& dialog);

/// Nothing if the user closes the system's window for that, or there is none.
std::optional<Path> pick_folder(const std::string& title);
void copy_to_clipboard(const std::string& text);
/// As a double click would: a program starts in its own folder, and a link opens in the browser.
void open_on_desktop(const std::string& target);
/// One that stays open in `folder`, after it has run a batch file there.
void open_command_window(const Path& folder, const RelPath& script);

enum class ShortcutPlace { Desktop, StartMenu };
/// It takes the first name that is free, unless one leads to that program already.
void make_shortcut(ShortcutPlace place, const std::string& name, const Path& program, const Path& icon = {});
/// Those in either place that lead to a batch file at the top of that folder.
std::vector<Path> shortcuts_into(const Path& folder);

/// An app in Windows' list under Settings > Apps, for this user.
struct ListedApp {
  std::string name;
  std::string title;
  Path folder;
  Path icon;
  std::string removal;  ///< a command line
  uint64_t size = 0;
};

void list_app(const ListedApp& app);
/// The folders of the apps that `list_app` has listed, by their names.
std::map<std::string, Path> listed_apps();
void unlist_app(const std::string& name);

}  // namespace zludapack::inline platform
