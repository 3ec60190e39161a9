#include "platform/window.hpp"

namespace zludapack::inline platform {

bool leave_console_for_window() { return false; }
DialogAnswer show_dialog(const Dialog& /*dialog*/) { return {}; }
std::optional<Path> pick_folder(const std::string& /*title*/) { return std::nullopt; }
void copy_to_clipboard(const std::string& /*text*/) {}
void open_on_desktop(const std::string& /*target*/) {}
void open_command_window(const Path& /*folder*/, const RelPath& /*script*/) {}
void make_shortcut(ShortcutPlace /*place*/, const std::string& /*name*/, const Path& /*program*/,
                   const Path& /*icon*/) {}
std::vector<Path> shortcuts_into(const Path& /*folder*/) { return {}; }
void list_app(const ListedApp& /*app*/) {}
std::map<std::string, Path> listed_apps() { return {}; }
void unlist_app(const std::string& /*name*/) {}

}  // namespace zludapack::inline platform
