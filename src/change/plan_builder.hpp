#pragma once

#include <set>

#include "change/plan.hpp"
#include "change/survey.hpp"

namespace zludapack {

/// The bookkeeping of a plan: slots, folders and the order of things. The planners make the decisions.
class PlanBuilder {
 public:
  PlanBuilder(Survey& survey, std::string command) : survey_(survey) { plan_.command = std::move(command); }

  Survey& survey() const { return survey_; }

  /// Each returns the slot that will hold the file.
  int take(const RelPath& path, bool precious);
  int stage(Content content);
  void put(int slot, const RelPath& path, const Digest& sha256, bool optional = false);
  /// Takes the file, if it is there, and leaves it to the gate. `origin` is where a backup came from.
  void discard(const RelPath& path, const std::optional<RelPath>& origin = std::nullopt);
  /// Tells the gate that the file, as it was surveyed, need not be saved.
  void give_up(const FileRecord& file, const std::optional<RelPath>& origin = std::nullopt);
  void give_up(const KnownFile& file) { plan_.expendable.push_back(file); }
  /// Takes back a `discard`.
  void keep(const RelPath& path);
  bool is_taken(const RelPath& path) const;

  void move(const RelPath& from, const RelPath& to);
  /// A name for `name` in one of the state's folders, that nothing has.
  RelPath free_path(std::string_view folder, std::string_view name);

  /// The folders outside the state's that the plan makes.
  std::vector<RelPath> folders_made() const;
  void remove_if_empty(const RelPath& folder) { unused_.insert(survey_.place(folder)); }

  Change& show(Change::Kind kind, const RelPath& path);
  void tell_of_discarding(std::string name) { plan_.discards.push_back(std::move(name)); }
  void warn(std::string message, Fix fix = {});

  bool is_empty() const { return plan_.empty(); }
  Plan finish();

 private:
  /// With its folders as the tree spells them, and its own name as it is given.
  RelPath new_name(const RelPath& path);
  void make_way_for(const RelPath& path);

  Survey& survey_;
  Plan plan_;
  std::set<RelPath> missing_;
  std::set<RelPath> unused_;
  int slots_ = 0;
  std::map<std::string, int> numbers_;  ///< the last one that `free_path` tried for each name
};

}  // namespace zludapack
