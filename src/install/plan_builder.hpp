#pragma once

#include "install/plan.hpp"
#include "install/survey.hpp"

namespace zludapack {

/// The bookkeeping of a plan: slots, folders, and the order of the moves. The planner makes the decisions.
class PlanBuilder {
 public:
  PlanBuilder(Survey& survey, std::string command) : survey_(survey) { plan_.command = std::move(command); }

  /// Each returns the slot that will hold the file.
  int take(const RelPath& path, bool precious);
  int stage(Content content);
  void put(int slot, const RelPath& path, const Digest& sha256, bool optional = false);
  /// Takes the file, if it is there, and puts it nowhere.
  void discard(const RelPath& path);
  /// Takes back a `discard`.
  void keep(const RelPath& path);
  bool is_taken(const RelPath& path) const;
  /// Counts a folder that is there already among those that we made.
  void adopt_folder(const RelPath& path) { adopted_.push_back(path); }
  /// A name in `originals` that nothing has.
  RelPath free_backup_path(const std::string& name);

  void show(Change::Kind kind, const RelPath& path, std::string note = "");
  void warn(std::string warning) { plan_.warnings.push_back(std::move(warning)); }

  /// Works out the folders, adds the move that swaps the state, and orders it all.
  Plan finish(const State& before, State after);

 private:
  void add_missing_folders();
  void settle_folders(const State& before, State& after);

  Survey& survey_;
  Plan plan_;
  std::vector<RelPath> adopted_;
  int slots_ = 0;
  std::map<std::string, int> backup_numbers_;  ///< the last one tried for each name
};

}  // namespace zludapack
