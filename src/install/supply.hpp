#pragma once

#include "install/plan_builder.hpp"

namespace zludapack {

/// Where a plan gets the bytes of our files: from the goal, the environment's store, or a sound installed copy.
class Supply {
 public:
  Supply(Survey& survey, const State& before, const FileSet& fresh);

  std::optional<Content> content_of(const FileRecord& file);
  /// Plans for a store that holds the files of these steps and no others. The last step's are checked and mended.
  void update_store(PlanBuilder& plan, const std::vector<Step>& steps);

 private:
  Survey& survey_;
  const State& before_;
  std::map<Digest, Content> fresh_;
};

}  // namespace zludapack
