#pragma once

// Remedies in words, with their commands quoted for the user's shell.

#include "base/remedy.hpp"
#include "base/text.hpp"

namespace zludapack {

/// For `setup`, which takes few flags: from now on, advice to pass any other spells out `command` with it.
void advise_other_flags_for(Strings own_flags, Strings command);

/// With a capital and a full stop.
std::string as_sentence(std::string text);
std::string command_line(const Strings& words);
/// The action's own, or the one that `setup` stands in for with the action's flags. Empty if it has neither.
Strings whole_command(const Action& action);
std::string in_words(const Action& action);
/// "A, then B; or C".
std::string in_words(const Remedy& remedy);

}  // namespace zludapack
