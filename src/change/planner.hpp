#pragma once

#include "change/plan.hpp"

namespace zludapack::change {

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

struct PlanOptions {
  bool force = false;
  /// By force, gives up the damaged backups that nothing can bring back: only that makes `status` clean again.
  bool may_forget_lost_backups = false;
  /// How to get a file of ours again, of which the tree has no sound copy.
  Fix way_to_get_ours;
  /// The plan is made only for its refusals, before the bytes that the tree lacks are at hand.
  bool awaits_downloads = false;
};

/// Plans the way from one set of our files to another, and returns what will then stand. It judges each file by its
/// hash, since the package manager or the user may have been here since `before`. Without `force`, it throws if
/// something would be lost.
Ledger plan_files(PlanBuilder& plan, Store& store, const Ledger& before, const std::vector<FileRecord>& wanted,
                  const PlanOptions& options);

}  // namespace zludapack::change
