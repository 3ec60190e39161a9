#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "util/path.hpp"
#include "util/stream.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

struct Command {
  Path program;
  Strings arguments;
  /// Changes to the environment; no value removes the variable.
  std::map<std::string, std::optional<std::string>> variables;
  std::chrono::seconds timeout{20};
  Path folder;           ///< to run it in, if not the current one
  std::string unquoted;  ///< on Windows, the end of its command line
};

struct Outcome {
  std::optional<uint32_t> exit_code;  ///< nothing after a time-out
  std::string output;                 ///< stdout and stderr together; the end of it, if there is very much
};

/// Runs a program without a shell and without input. On a time-out or Ctrl-C it is ended, with its children.
/// `hear` gets its output as that comes, and an empty text while there is none.
Outcome run(const Command& command, const std::function<void(const std::string&)>& hear = {});

/// The platform's half of `run`. Destroying it ends the program.
class Child : public Interface {
 public:
  /// What it has printed since the last call. Does not wait.
  virtual std::string read() = 0;
  virtual std::optional<uint32_t> exit_code() = 0;
};
std::unique_ptr<Child> spawn(const Command& command);

/// "NAME=value" lines with the command's changes applied.
Strings apply_variables(const Command& command, Strings environment);

}  // namespace zludapack::inline platform
