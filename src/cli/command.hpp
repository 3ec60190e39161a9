#pragma once

#include <fmt/format.h>

#include "base/json.hpp"
#include "cli/options.hpp"
#include "cli/output_options.hpp"
#include "cli/wording.hpp"
#include "install/finding.hpp"

namespace zludapack {

/// A command's result, in both of its forms.
struct Reply {
  Json json = Json::object();
  Strings lines;
  /// Printed as it is, in place of the lines: for output that a program reads.
  std::string script;
  /// Exit code 1.
  bool found_problem = false;
  /// For a command that has results to show although it failed.
  std::optional<Error> error;
  /// What was found, for a window to make buttons of.
  Findings findings;

  template <typename... Arguments>
  void say(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    lines.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
};

Json error_json(const Error& error);

/// A command owns its options. Each has a file of its own, and a place in commands.hpp.
class Subcommand : public Interface {
 public:
  virtual Help help() const = 0;
  /// Binds the flags to the members, which hold checked values by the time of `run`.
  virtual void declare(Flags& flags) = 0;
  virtual Reply run(const OutputOptions& output, Reporter& reporter) const = 0;
};

}  // namespace zludapack
