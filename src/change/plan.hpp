#pragma once

#include "change/component.hpp"
#include "change/ownership.hpp"
#include "change/users_packages.hpp"

namespace zludapack {

/// Moves a file out of the way, into a numbered slot in `.zludapack/work`.
struct Take {
  RelPath path;
  int slot = 0;
  /// Whether it is somebody's original, and not a file of ours or one that the user has given up.
  bool precious = false;
  std::string recorded_hash;
  std::optional<RelPath> origin;  ///< of a backup: the path that it was displaced from
};

/// Moves a file from its slot into place.
struct Put {
  int slot = 0;
  RelPath path;
  Digest sha256;
  bool optional = false;
};

/// Moves a whole folder, or a file, into or out of the state's folder. What is at that end shows whether it has
/// happened.
struct Move {
  RelPath from;
  RelPath to;
};

/// One line of what the user is shown.
struct Change {
  enum class Kind { Add, Replace, Restore, Remove };
  Kind kind;
  RelPath path;
  Description description;
  bool is_set_aside = false;  ///< for a removal that `uninstall` undoes
  std::string kept_as;        ///< the name under which the replaced file stays beside it, if it does
};

struct Warning {
  std::string message;
  Fix fix;
};

/// A change to a tree, as a value. Moves come first, then takes, then puts, and whatever is then still in `work`
/// goes to the gate. No put lands where the same bytes were, so its hash tells whether it has happened.
struct Plan {
  std::string command;
  std::vector<RelPath> new_folders;  ///< outermost first
  std::vector<Take> takes;
  std::vector<Put> puts;
  std::vector<RelPath> old_folders;  ///< removed at the end if they are empty; innermost first
  std::vector<Move> moves;
  /// Recovery leaves any of these packages alone that pip has changed since.
  KnownPackages packages;
  /// Evidence for the gate: files of ours, and those that the user gave up with `--force`.
  std::vector<KnownFile> expendable;
  /// It is from a release that wrote no evidence, and had judged its takes and its single files itself.
  bool is_before_gate = false;
  std::string app;  ///< as in `Roots`

  // The journal leaves these out.
  std::map<int, Content> staged;  ///< the slots that start out with new bytes
  std::vector<Change> changes;
  std::vector<Warning> warnings;
  Strings discards;  ///< the names of the user's files that `--force` gives up

  bool empty() const { return takes.empty() && puts.empty() && moves.empty(); }
};

/// It writes format 3, and reads 1 and 2 as well. Format 2 added `app` and moves, and format 3 packages and rounds.
std::string format_journal(const Plan& plan);
Plan parse_journal(std::string_view text, const Components& components);

}  // namespace zludapack
