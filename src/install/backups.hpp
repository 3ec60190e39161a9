#pragma once

#include "install/plan_builder.hpp"
#include "install/spot.hpp"

namespace zludapack {

/// Plans the moves of the files that an install displaces. The planner decides when each is due.
class Backups {
 public:
  Backups(Survey& survey, const State& before, PlanBuilder& plan) : survey_(survey), before_(before), plan_(plan) {}

  /// Whether the present install keeps a backup at the path.
  bool holds(const RelPath& path) const;
  bool is_sound(const Original& original);

  /// Makes the file that is there the spot's original.
  void displace(Spot& spot, const FileRecord& found);
  /// An upgrade or a rollback can change where the spot's original is wanted.
  void move(Spot& spot);
  /// Returns false, and discards it, if it is not sound.
  bool restore(const Original& original);
  void discard(const Original& original);

  /// The names of the originals that could not be restored.
  const Strings& lost() const { return lost_; }
  /// The names of the displaced files that differ from torch's RECORD.
  const Strings& not_torchs() const { return not_torchs_; }

 private:
  std::optional<RelPath> named_place(const Spot& spot, const RelPath& now_at);

  Survey& survey_;
  const State& before_;
  PlanBuilder& plan_;
  Strings lost_;
  Strings not_torchs_;
};

}  // namespace zludapack
