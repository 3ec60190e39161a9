#pragma once

#include "cli/view.hpp"

namespace zludapack {

/// What stands in the way, with a button for each remedy that zludapack can carry out itself.
struct ProblemPage {
  Page page;
  /// By the word of their option: the actions of one way, each a link or a whole command.
  std::map<std::string, std::vector<Action>> ways;
};

/// For a reply that has an error, or has found a problem.
ProblemPage problem_page(const Reply& reply);

}  // namespace zludapack
