#pragma once

#include "change/plan.hpp"

namespace zludapack {

/// Where a plan gets the bytes of our files: from `fresh`, the tree's own store, or a sound installed copy.
/// Each copy in the store is an archive of one file: that writes far less, and a scanner that removes a DLL does not
/// match its copy.
class Store {
 public:
  Store(Survey& survey, std::vector<FileRecord> installed, const FileSet& fresh);

  std::optional<Content> content_of(const FileRecord& file);
  /// Plans for a store that holds these files and no others. The `current` ones are checked and repaired.
  void update(PlanBuilder& plan, const std::vector<FileRecord>& current, const std::set<Digest>& earlier);

 private:
  std::optional<Content> open_copy(const FileRecord& file);

  Survey& survey_;
  std::vector<FileRecord> installed_;
  std::map<Digest, Content> fresh_;
};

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

/// Whoever is told to copy what they want to keep needs the whole list.
inline constexpr size_t kMostNamed = 200;

struct PlanOptions {
  bool force = false;
  /// By force, gives up the damaged backups that nothing can bring back: only that makes `status` clean again.
  bool may_forget_lost_backups = false;
  /// How to get a file of ours again, of which the tree has no sound copy.
  Fix way_to_get_ours;
  /// The plan is made only for its refusals, before the bytes that the tree lacks are at hand.
  bool awaits_downloads = false;
};

/// Plans the way from one set of our files to another, and returns what will then stand. It judges each file by its
/// hash, since the package manager or the user may have been here since `before`. Without `force`, it throws if
/// something would be lost.
Ledger plan_files(PlanBuilder& plan, Store& store, const Ledger& before, const std::vector<FileRecord>& wanted,
                  const PlanOptions& options);

}  // namespace zludapack
