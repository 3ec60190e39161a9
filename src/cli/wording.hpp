#pragma once

// Remedies in words, with their commands quoted for the user's shell.

#include "base/remedy.hpp"
#include "base/text.hpp"

namespace zludapack {

/// For `setup`, which takes few flags: from now on, advice to pass any other spells out `command` with it.
void advise_other_flags_for(Strings own_flags, Strings command);

std::string command_line(const Strings& words);
std::string in_words(const Action& action);
/// "A, then B; or C".
std::string in_words(const Remedy& remedy);

}  // namespace zludapack
