#pragma once

#include "operations/downloads.hpp"
#include "operations/workspace.hpp"

namespace zludapack {

struct InstallResult {
  bool is_dry_run = false;
  Observation seen;  ///< before the change
  Assessment assessment;
  /// These two are known only for a request that goes beyond ZLUDA.
  std::vector<ListedDownload> downloads;
  std::vector<SpaceNeed> space;
  /// Nothing after a refusal, or if a dry run would have had to fetch something to know.
  std::optional<ChangeResult> change;
  Problems problems;  ///< those that are left after the change
  std::optional<Path> launcher;
};

/// The environment to install into, which may be a venv that is still to be made.
Environment environment_for(const std::optional<Path>& named, const InstallRequest& request, const Catalog& catalog);

/// Is called for a request that goes beyond ZLUDA, once it is clear that it will go on.
using BeforeFetching = std::function<void(const Assessment&)>;

/// Observes, assesses, fetches and changes. It refuses before any download wherever that can be known.
InstallResult install(Workspace& workspace, const InstallRequest& request, const Catalog& catalog,
                      const Fetcher& fetcher, const BeforeFetching& before_fetching = {});

}  // namespace zludapack
