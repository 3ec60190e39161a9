#pragma once

#include "change/plan.hpp"
#include "change/survey.hpp"

namespace zludapack {

/// Throws if a program holds any of the files.
void require_unused(const std::vector<Path>& files, const Fix& fix = {});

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

}  // namespace zludapack
