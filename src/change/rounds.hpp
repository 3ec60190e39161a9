#pragma once

#include "change/planner.hpp"
#include "change/replacement.hpp"
#include "change/transaction.hpp"

namespace zludapack {

/// Plans a change in as many rounds as it needs, and has each run before it plans the next. Replacements are undone or
/// made first. The last round places our files in the tree that results, and writes the state.
class Rounds {
 public:
  /// `ledger` is what stands because of us.
  Rounds(Transaction& transaction, ComponentSource components, std::string command, Ledger ledger, PlanOptions options,
         EarlyHashes early);

  /// Files are set aside as their owner laid them down, so ours among them go first.
  void withdraw_from(const std::vector<RelPath>& paths);
  /// `name` is for its folder.
  Replacement replace(const ReplacementOrder& order, const std::string& name);
  /// Returns the packages that went back, from what they were to what they are: none if it had to be given up.
  /// `ours` are files that zludapack has since put in the place of some that arrived.
  std::vector<VersionChange> undo(const Replacement& replacement, const std::vector<FileRecord>& ours);
  /// Gives up what it keeps. If it `asks`, what it keeps of the user's stops it, or with `force` is deleted.
  void forget(const Replacement& replacement, bool asks);
  /// The last round. Returns what the user is shown of it.
  std::vector<Change> place(const std::function<void(PlanBuilder&, const Ledger&)>& fill);

  bool has_changed() const { return has_changed_; }
  const std::vector<Warning>& warnings() const { return warnings_; }
  const Strings& discards() const { return discards_; }

 private:
  using Fill = std::function<void(PlanBuilder&)>;

  Plan plan(const Components& components, const Fill& fill);
  void run(Plan plan);
  void move(const Fill& fill) { run(plan(transaction_.places(), fill)); }
  RelPath free_in_work(std::string_view kind);

  Listing list(const ReplacementOrder& order, const Arrivals& arrivals, Strings& users);
  void take_out(const Undoing& undoing, ReplacementPolicy policy, const std::vector<RelPath>& paths,
                const std::vector<FileRecord>& ours);
  void make_way(const std::vector<RelPath>& coming, const std::vector<RelPath>& gone);
  RelPath folder_of(Replacement replacement);

  Transaction& transaction_;
  const Tree& tree_ = transaction_.tree();
  ComponentSource components_;
  std::string command_;
  Ledger ledger_;
  PlanOptions options_;
  EarlyHashes early_;

  KnownPackages packages_;  ///< those that are being moved
  std::vector<Fill> for_last_round_;
  int numbered_ = 0;
  bool has_changed_ = false;
  std::vector<Warning> warnings_;
  Strings discards_;
};

}  // namespace zludapack
