#pragma once

// A choice among the groups of installer/hook/adapt.json, such as "+topk,-fft". The hook's settings.py reads the same
// words.

#include "util/text.hpp"

namespace zludapack {

Strings adapt_groups();
/// Whether it has at least one word, and each is a group with or without a sign, `all`, `none` or `default`.
bool is_adapt_choice(const std::string& text);
/// The shortest choice that does what `change` does after `earlier`. Empty for the defaults.
std::string change_adapt_choice(const std::string& earlier, const std::string& change);

bool is_adapted(const std::string& group, const std::string& choice);

}  // namespace zludapack
