#pragma once

#include "install/plan.hpp"
#include "install/survey.hpp"

namespace zludapack {

/// Where an environment is to end up. Install adds a step, rollback drops one, uninstall all, and repair none.
struct Goal {
  std::string command;
  std::vector<Step> steps;
  /// Bytes that the environment may not have yet. The rest come from its store.
  FileSet fresh;
  /// By force, gives up the damaged backups that pip cannot bring back: nothing else makes `status` clean again.
  bool may_forget_lost_backups = false;
};

/// Compares the goal with the files as they are, by hash, since pip or the user may have been here since `before`.
/// Changes nothing. Without `force`, throws if the goal cannot be reached without loss.
Plan make_plan(Survey& survey, const State& before, const Goal& goal, bool force);

}  // namespace zludapack
