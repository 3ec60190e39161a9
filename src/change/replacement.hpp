// Putting some files or folders in the place of others, so that it can be undone. A swap of torch is one, and so is the
// update of an app. Each has a folder in `.zludapack/aside`:
//
//   listing     what left and what arrived; see gate.hpp
//   old/        what left, under the paths that it had
//   new/        what arrives, until it has moved into place
#pragma once

#include "change/planner.hpp"
#include "change/transaction.hpp"
#include "files/writing.hpp"

namespace zludapack::change {

struct VersionChange {
  std::string name;
  std::string old_version;  ///< empty if it was absent
  std::string new_version;  ///< empty if it was only set aside
};

/// What a component has written for a replacement.
struct Arrivals {
  std::vector<FileRecord> files;
  std::vector<RelPath> paths;  ///< the files and whole folders that hold them
};

/// Writes what arrives, below that folder of the writer. If it returns nothing, it is called again on an empty one.
using Staging = std::function<std::optional<Arrivals>(TreeWriter&, const RelPath& folder, Reporter&)>;
/// For single files, which have their hashes. It refers to the list.
Staging staging_of(const std::vector<FileEntry>& files);

/// The rules by which a replacement is made and undone.
struct ReplacementPolicy {
  bool moves_single_files = false;  ///< the folders stay, with whatever else is in them
  bool protects_edits = false;      ///< it takes `--force` to replace a file that the user has added or changed
  bool yields_to_pip = false;       ///< its versions are those of packages, and one that pip has changed since stays
  bool is_app_version = false;      ///< `uninstall` leaves it, and it cannot be made or undone while the app runs
};

inline constexpr ReplacementPolicy kSwapPolicy{.yields_to_pip = true};
inline constexpr ReplacementPolicy kUpdatePolicy{
    .moves_single_files = true, .protects_edits = true, .is_app_version = true};
inline constexpr ReplacementPolicy kRepairPolicy{.moves_single_files = true};

/// A replacement that is to be made.
struct ReplacementOrder {
  /// The others are there for the sake of the first. Without any, it cannot be undone.
  std::vector<VersionChange> packages;
  ReplacementPolicy policy = kSwapPolicy;
  std::vector<RelPath> leaving;  ///< those that are missing are passed over
  Evidence replaceable;          ///< for the single files among them
  Strings users;                 ///< names for what is known to be the user's among them
  std::vector<RelPath> folders_out_of_use;
  Staging stage;
};

/// Throws unless there is nothing of the user's in the way of the app's new version, or `force` is given.
void require_consent(const VersionChange& app, const Strings& users, bool force);

/// Format 2 of the state held the listing itself, and kept each thing that left under a name of its own.
struct OlderReplacement {
  Listing listing;
  std::map<RelPath, RelPath> kept_at;
};

/// A replacement that has been made. Nothing here grows with the number of files.
struct Replacement {
  std::vector<VersionChange> packages;
  ReplacementPolicy policy = kSwapPolicy;
  RelPath folder;
  uint64_t size = 0;  ///< of what it keeps
  Digest listing_sha256;
  std::string users;  ///< in words, what it keeps of the user's by `--force`
  std::shared_ptr<const OlderReplacement> older;

  RelPath place_of_kept(const RelPath& path) const { return older ? older->kept_at.at(path) : folder / "old" / path; }
  /// Whether nothing at all is left of what it kept. It then counts as pruned.
  bool is_gone(const Tree& tree) const;
  uint64_t disk_usage(const Tree& tree) const;
  /// Nothing if it is missing or damaged.
  std::optional<Listing> read_listing(const Tree& tree) const;
  /// For an `older` one: plans to lay out what it keeps in that folder, as format 3 does, and then describes that.
  void migrate(PlanBuilder& plan, const RelPath& to);
};

/// What undoing a replacement would have to work with.
struct Undoing {
  /// `is_next` says that no later replacement has to be undone first, so that a changed package is pip's doing.
  Undoing(const Tree& tree, const Replacement& replacement, bool is_next = true);

  /// A package that pip has changed since stays whole.
  bool stays(const RelPath& path) const { return pips.package_with(path) != nullptr; }

  Listing listing;
  UsersPackages pips;
  bool is_moot = false;  ///< pip has changed the first package, so all stay
  Strings lost;          ///< the kept files that are missing or damaged
};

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
  /// Gives up what it keeps. If it `asks`, what it keeps of the user's stops it, or with `force` is saved.
  void forget(const Replacement& replacement, bool asks);
  /// The last round. Returns what the user is shown of it.
  std::vector<Change> place(const std::function<void(PlanBuilder&, const Ledger&)>& fill);

  bool has_changed() const { return has_changed_; }
  const std::vector<Warning>& warnings() const { return warnings_; }

 private:
  using Fill = std::function<void(PlanBuilder&)>;

  Plan plan(const Components& components, const Fill& fill);
  void run(Plan plan);
  void move(const Fill& fill) { run(plan(transaction_.places(), fill)); }
  RelPath free_in_work(std::string_view kind);

  Listing list(const ReplacementOrder& order, const Arrivals& arrivals, Strings& users);
  /// Whoever misses a model that lay in the old torch would think it lost.
  void warn_of_added_files(const Replacement& replacement, const Listing& listing, const RelPath& final_folder);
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
};

}  // namespace zludapack::change
