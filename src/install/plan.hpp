#pragma once

#include "base/file_set.hpp"

namespace zludapack {

/// Moves a file out of the way, into a numbered slot in `.zludapack/work`.
struct Take {
  RelPath path;
  int slot = 0;
  /// Whether it is somebody's original, and not a file of ours or one that the user has given up.
  bool precious = false;
  /// Its hash in torch's RECORD, or empty. If that changes before an undo, the file belongs to a torch that is gone.
  std::string record_hash;
};

/// Moves a file from its slot into place.
struct Put {
  int slot = 0;
  RelPath path;
  Digest sha256;
  bool optional = false;
};

/// The note on a removal that `uninstall` undoes.
inline constexpr std::string_view kSetAside = "set aside";

/// One line of what the user is shown.
struct Change {
  enum class Kind { Add, Replace, Restore, Remove };
  Kind kind;
  RelPath path;
  std::string note;
};

/// A change to an environment, as a value. All takes come before all puts, and whatever is then still in a slot is
/// deleted. No put lands where the same bytes were, so its hash tells whether it has happened.
struct Plan {
  std::string command;
  std::vector<RelPath> new_folders;  ///< outermost first
  std::vector<Take> takes;
  std::vector<Put> puts;
  std::vector<RelPath> old_folders;  ///< removed at the end if they are empty; innermost first

  // The journal leaves these out.
  std::map<int, Content> staged;  ///< the slots that start out with new bytes
  std::vector<Change> changes;
  Strings warnings;

  bool empty() const { return takes.empty() && puts.empty(); }
};

/// The journal, format 1.
std::string format_journal(const Plan& plan);
Plan parse_journal(std::string_view text);

}  // namespace zludapack
