#pragma once

#include "operations/downloads.hpp"
#include "operations/workspace.hpp"

namespace zludapack::operations {

struct InstallResult {
  bool is_dry_run = false;
  observe::Observation seen;  ///< before the change
  assess::Assessment assessment;
  /// These two are known only for a request that goes beyond ZLUDA.
  std::vector<ListedDownload> downloads;
  std::vector<SpaceNeed> space;
  /// Nothing after a refusal, or if a dry run would have had to fetch something to know.
  std::optional<ChangeResult> change;
  assess::Problems problems;  ///< those that are left after the change
  std::optional<Path> launcher;
};

/// The environment to install into, which may be a venv that is still to be made.
python::Environment environment_for(const std::optional<Path>& named, const InstallRequest& request,
                                    const catalog::Catalog& catalog);

/// Is called for a request that goes beyond ZLUDA, once it is clear that it will go on.
using BeforeFetching = std::function<void(const assess::Assessment&)>;

/// Observes, assesses, fetches and changes. It refuses before any download wherever that can be known.
InstallResult install(Workspace& workspace, const InstallRequest& request, const catalog::Catalog& catalog,
                      const fetch::Fetcher& fetcher, const BeforeFetching& before_fetching = {});

}  // namespace zludapack::operations
