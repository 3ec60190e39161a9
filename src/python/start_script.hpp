#pragma once

#include <map>

#include "platform/files.hpp"

namespace zludapack::python {

/// A batch file, searched for hints. Only cmd can tell what one does, so nothing that it says is ever copied.
class StartScript {
 public:
  StartScript(Path path, const std::string& text);

  const Path& path() const { return path_; }
  /// Whether it has these words, with a space or the like on both sides.
  bool has_words(const std::string& words) const;
  /// Part by part, since scripts put paths together from variables.
  bool names(const Path& path, const Path& from) const;
  /// The folder that it always sets the variable to, if it does.
  std::optional<Path> folder_in(const std::string& variable) const;
  /// Whatever it puts into a variable or runs as python.exe, taken as a folder. They need not exist.
  std::vector<Path> folders() const;

 private:
  std::string expanded(std::string text) const;
  Path folder_at(const std::string& text) const;

  Path path_;
  std::string text_ = "\n";  ///< in lower case, with `/` in paths, and without its comments
  std::map<std::string, std::string> variables_;
  Strings programs_;
};

/// The .bat and .cmd files in a folder, but for our own launcher.
std::vector<StartScript> scripts_in(const Path& folder);

inline constexpr std::string_view kLauncherName = "start-with-zluda.cmd";

}  // namespace zludapack::python
