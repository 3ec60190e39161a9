// The cases of the self-test and the warm-up, from installer/checks.json. docs/adapting.md describes its keys.
#pragma once

#include "util/text.hpp"

namespace zludapack {

struct Check {
  std::string name;
  std::string group;  ///< of `install --adapt`, if one takes this work off the card
  /// Of the module of GPU code that it alone needs, and so a measure of the time to compile that. The checks with 0
  /// need several, and come when those are done.
  uint64_t megabytes = 0;
};

/// The values of `warm --for`.
const Strings& kinds_of_work();
/// The largest first.
std::vector<Check> checks_for(const std::string& kind);
/// The text of a `checks.json` that has only these, in this order.
std::string plan_of(const Strings& names);

}  // namespace zludapack
