#pragma once

#include "change/plan_builder.hpp"

namespace zludapack {

/// Where a plan gets the bytes of our files: from `fresh`, the tree's own store, or a sound installed copy.
/// Each copy in the store is an archive of one file: that writes far less, and a scanner that removes a DLL does not
/// match its copy.
class Store {
 public:
  Store(Survey& survey, std::vector<FileRecord> installed, const FileSet& fresh);

  std::optional<Content> content_of(const FileRecord& file);
  /// Plans for a store that holds these files and no others. The `current` ones are checked and repaired.
  void update(PlanBuilder& plan, const std::vector<FileRecord>& current, const std::set<Digest>& earlier);

 private:
  std::optional<Content> open_copy(const FileRecord& file);

  Survey& survey_;
  std::vector<FileRecord> installed_;
  std::map<Digest, Content> fresh_;
};

}  // namespace zludapack
