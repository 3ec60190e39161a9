#pragma once

#include "change/plan_builder.hpp"

namespace zludapack {

/// All that the planner knows about one path.
struct PlannedPath {
  RelPath path;
  const Component& component;
  const FileRecord* had = nullptr;     ///< what the present install put there
  const FileRecord* wanted = nullptr;  ///< what the goal puts there
  std::optional<Original> original;
  Handling handling;
  bool must_be_clear = false;  ///< nothing of ours goes there, and nothing else may stay
  bool is_leftover = false;
};

/// Plans the moves of the files that an install displaces. The planner decides when each is due.
class Backups {
 public:
  /// With `force`, a damaged backup is not saved.
  Backups(PlanBuilder& plan, const Ledger& before, bool force)
      : plan_(plan), survey_(plan.survey()), before_(before.originals), ours_(before.files), force_(force) {}

  /// Whether the present install keeps a backup at the path.
  bool holds(const RelPath& path) const;
  bool is_sound(const Original& original);
  /// Whether there is a file, and the component does not take it for one of its own kind.
  bool is_foreign(const RelPath& path, const Component& component);

  /// Makes the file that is there the path's original.
  void displace(PlannedPath& planned, const FileRecord& found);
  /// An upgrade or a rollback can change where the original is wanted.
  void move(PlannedPath& planned);
  /// Returns false, and discards it, if it is not sound.
  bool restore(const Original& original);
  /// `is_spare` says that the same bytes stand in its place.
  void discard(const Original& original, bool is_spare = false);

  /// The originals that could not be restored.
  const std::vector<RelPath>& lost() const { return lost_; }
  /// The displaced files that differ from their hashes in RECORD.
  const std::vector<RelPath>& tampered() const { return tampered_; }

 private:
  std::optional<RelPath> named_place(const PlannedPath& planned, const RelPath& now_at);

  PlanBuilder& plan_;
  Survey& survey_;
  const std::vector<Original>& before_;
  const std::vector<FileRecord>& ours_;
  bool force_;
  std::vector<RelPath> lost_;
  std::vector<RelPath> tampered_;
};

}  // namespace zludapack
