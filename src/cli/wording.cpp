#include "cli/wording.hpp"

#include "base/system.hpp"

namespace zludapack {
namespace {

struct StandIn {
  Strings own_flags;
  Strings command;
};

StandIn& stand_in() {
  static StandIn current;
  return current;
}

std::string in_sequence(const std::vector<Action>& actions) {
  Strings texts;
  for (const auto& action : actions) texts.push_back(in_words(action));
  return join(texts, ", then ");
}

}  // namespace

void advise_other_flags_for(Strings own_flags, Strings command) {
  stand_in() = {std::move(own_flags), std::move(command)};
}

std::string as_sentence(std::string text) {
  // The names of files and programs keep their spelling.
  const std::string first = text.substr(0, text.find(' '));
  if (is_word(first, ",'") && !contains(Strings{"zludapack", "torch", "pip", "uv"}, first))
    text.replace(0, 1, upper(first.substr(0, 1)));
  return text.empty() || text.ends_with('.') ? text : text + ".";
}

std::string command_line(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

Strings whole_command(const Action& action) {
  if (action.flags.empty() || stand_in().command.empty()) return action.command;
  Strings command = stand_in().command;
  command.insert(command.end(), action.flags.begin(), action.flags.end());
  return command;
}

std::string in_words(const Action& action) {
  std::string text = action.advice;
  const auto append = [&](std::string_view joint, const std::string& part) {
    if (!part.empty()) text += (text.empty() ? "" : std::string(joint)) + part;
  };
  append(" from ", action.link);
  if (action.flags.empty() || stand_in().command.empty() || contains(stand_in().own_flags, action.flags[0])) {
    append(" ", command_line(action.flags));
  } else {
    append(": ", command_line(stand_in().command) + " " + command_line(action.flags));
  }
  append(": ", command_line(action.command));
  return text;
}

std::string in_words(const Remedy& remedy) {
  std::string text = in_sequence(remedy.steps);
  for (const auto& way : remedy.alternatives) text += "; or " + in_sequence(way);
  return text;
}

}  // namespace zludapack
