// Putting some files or folders in the place of others, so that it can be undone. A swap of torch is one, and so is the
// update of an app. Each has a folder in `.zludapack/aside`:
//
//   listing     what left and what arrived; see listing.hpp
//   old/        what left, under the paths that it had
//   new/        what arrives, until it has moved into place
#pragma once

#include "change/listing.hpp"
#include "change/plan_builder.hpp"
#include "files/writing.hpp"

namespace zludapack {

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
  /// Writes what arrives, below that folder of the writer.
  std::function<Arrivals(TreeWriter&, const RelPath& folder, Reporter&)> stage;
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

}  // namespace zludapack
