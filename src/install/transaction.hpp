#pragma once

// Runs a plan so that a failure at any point leaves enough on disk to end up wholly old or wholly new:
//
//   1. stage the new files in work/, and sync them        nothing outside has changed
//   2. rename the plan into place as journal.json         from here, recovery undoes
//   3. make the moves, and sync their folders
//   4. rename journal.json to committed.json              from here, recovery finishes
//   5. delete work/, then committed.json

#include "base/disk.hpp"
#include "base/reporter.hpp"
#include "install/plan.hpp"
#include "python/environment.hpp"

namespace zludapack {

/// The plan of a run that did not end, if there is one.
std::optional<Plan> interrupted_plan(const Path& root);

/// Needs the environment's lock.
class Transaction {
 public:
  Transaction(Disk& disk, const Environment& env, Reporter& reporter) : disk_(disk), env_(env), reporter_(reporter) {}

  /// If this throws, it has undone what it did, or left that to the next `recover`.
  void run(const Plan& plan);
  /// Finishes or undoes an interrupted run. `force` may discard a file that the user has since put in the way.
  void recover(bool force);

 private:
  Path at(std::string_view name) const;
  Path slot(int number) const;
  void stage(const Plan& plan);
  void move_files(const Plan& plan);
  void put_in_place(const Put& put);
  void sync_folders(const Plan& plan);
  void undo(const Plan& plan, bool force);
  void finish(const Plan& plan);
  void remove_folders(const std::vector<RelPath>& innermost_first);

  Disk& disk_;
  const Environment& env_;
  Reporter& reporter_;
};

}  // namespace zludapack
