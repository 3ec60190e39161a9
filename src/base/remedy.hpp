#pragma once

#include <string>
#include <vector>

namespace zludapack {

/// One thing for the user to do. Each part may be empty.
struct Action {
  std::string advice;
  /// A program and its arguments, unquoted.
  std::vector<std::string> command;
  /// Flags and their values, unquoted, to add to the command that was just run.
  std::vector<std::string> flags;
  std::string link;

  bool operator==(const Action&) const = default;
};

/// What to do about a problem, as a value. Only `cli/` puts it into words, and quotes it for the user's shell.
struct Remedy {
  std::vector<Action> steps;
  /// Other ways to the same end.
  std::vector<std::vector<Action>> alternatives;

  Remedy() = default;
  Remedy(Action action) : steps{std::move(action)} {}
  Remedy(std::string advice) : Remedy(Action{std::move(advice)}) {}
  Remedy(const char* advice) : Remedy(std::string(advice)) {}

  bool empty() const { return steps.empty(); }
  Remedy then(const Remedy& next) const;
  Remedy or_else(const Remedy& other) const;
  bool operator==(const Remedy&) const = default;
};

/// Worded as "ADVICE: COMMAND", "ADVICE FLAGS" and "ADVICE from LINK".
Remedy to_run(std::vector<std::string> command, std::string advice = "");
Remedy to_pass(std::string advice, std::vector<std::string> flags);
Remedy to_get(std::string advice, std::string link);

}  // namespace zludapack
