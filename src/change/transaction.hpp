// Runs plans so that a failure at any point leaves enough on disk to end up wholly old or wholly new:
//
//   1. stage the new files in work/, and sync them        nothing outside has changed
//   2. rename the plan into place as journal.json         from here, recovery undoes
//   3. make the moves, and sync their folders
//   4. rename journal.json to committed.json              from here, recovery finishes
//   5. hand work/ to the gate, then delete committed.json
//
// A change can take several rounds of 1 to 3, each planned on the tree that the last one left. The later journals are
// work/journal-2.json and so on, and recovery undoes the last round first.
#pragma once

#include "change/plan.hpp"

namespace zludapack::change {

/// The components, with their rules for the tree as it is at that moment.
using ComponentSource = std::function<Components(const Tree&)>;

/// The command of a run that did not end, if there is one.
std::optional<std::string> interrupted_command(const Path& root, const Components& places);

/// Needs the environment's lock, unless it is a dry run.
class Transaction {
 public:
  /// `places` know only where the components may write, which is enough for moves and takes no time to find out.
  /// `app` is as in `Roots`.
  Transaction(const Gate& gate, std::string app, Components places, bool is_dry_run = false);

  const Roots& roots() const { return roots_; }
  const Components& places() const { return places_; }
  Reporter& reporter() const { return reporter_; }
  SafeDisk& disk() const { return gate_.disk(); }
  /// As the rounds so far have left it.
  const Tree& tree() const { return planned_ ? static_cast<const Tree&>(*planned_) : on_disk_; }

  /// Calls `rounds`, which may fill `work` and calls `run`, and commits. If anything throws, this has undone all of
  /// it, or left that to the next `recover`.
  void perform(const std::function<void()>& rounds, const ComponentSource& components);
  void run(Plan plan);
  /// Removes the staging folder, which holds only that.
  void discard_staged(const RelPath& part) const;
  /// After a dry run: reports what the gate would save if these paths were then moved into the trash's folder.
  void preview_removal(const std::vector<RelPath>& paths, Trash trash);
  /// Finishes or undoes an interrupted run. With `force` it saves a file that the user has since put in the way.
  void recover(const ComponentSource& components, bool force);

 private:
  std::vector<Plan> load_rounds(const RelPath& first, RelPath (*later)(size_t)) const;
  void undo(const std::vector<Plan>& rounds, const ComponentSource& components, bool force);
  void finish(const std::vector<Plan>& rounds);

  Gate gate_;
  Roots roots_;
  Components places_;
  Reporter& reporter_;
  DiskTree on_disk_;
  std::optional<PlannedTree> planned_;
  std::vector<Plan> rounds_;
};

Error scanned_away(const RelPath& new_file);

/// The disk work of one plan of a transaction.
class Round {
 public:
  Round(const Gate& gate, const Path& root, const Plan& plan, size_t number)
      : gate_(gate), disk_(gate.disk()), roots_{root, plan.app}, plan_(plan), number_(number) {}

  /// Throws if a program holds any of the plan's files.
  void require_idle() const;
  void run(const std::string& journal, Reporter& reporter);
  /// From wherever `run` or an earlier `undo` stopped. Marks the journal as undone last.
  void undo(const Components& components, bool force);
  /// Removes the folders that the committed plan has left empty.
  void tidy(const Components& components);

 private:
  Path work() const;
  Path slot(int number) const;
  void stage(const std::string& journal);
  void require_arrival(Reporter& reporter) const;
  void undo_take(const Take& take, Survey& survey, bool force);
  void undo_moves(Survey& survey);
  void move_back(const Path& from, const RelPath& to, Survey& survey);
  void leave_to_gate(const Path& place, const RelPath& origin);
  void remove_folders(const std::vector<RelPath>& innermost_first, Survey& survey);
  void sync_folders();

  const Gate& gate_;
  SafeDisk& disk_;
  Roots roots_;
  DiskTree tree_{roots_};
  const Plan& plan_;
  size_t number_;
  int removals_ = 0;
};

}  // namespace zludapack::change
