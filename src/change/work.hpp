// What `.zludapack/work` holds during a change:
//
//   7, 2.7             slot 7 of the first and of the second round: a new file, or one that was taken out of the way
//   staging/           a replacement's folder while it is being filled
//   1-heap/            one that is being made, or given up; see replacement.hpp
//   1-files/           other files and folders that have left the tree, under the paths that they had
//   journal-2.json     the second round's journal, which becomes undone-2.json if that round is undone
#pragma once

#include "change/plan.hpp"

namespace zludapack {

inline RelPath work_folder() { return state_path("work"); }
inline RelPath staging_folder() { return work_folder() / "staging"; }

/// Rounds count from 0.
RelPath slot_path(size_t round, int slot);
RelPath journal_path(size_t round);
RelPath undone_journal_path(size_t round);

/// The endings of the names of the two kinds of numbered folder. Recovery meets them in what older releases left.
inline constexpr std::string_view kReplacementEnding = "heap";
inline constexpr std::string_view kRemovedEnding = "files";

/// A name in one of the state's folders that nothing has, such as "2-heap". It counts on from `number`.
RelPath free_path(const Tree& tree, const RelPath& folder, std::string_view name, int& number);

/// What the rounds, committed or undone, have left there.
Trash trash_in_work(const Tree& tree, const std::vector<Plan>& rounds);

}  // namespace zludapack
