#pragma once

#include "install/downloads.hpp"
#include "install/steps.hpp"

namespace zludapack {

struct InstallResult {
  Observation seen;
  Resolution resolution;
  /// These two are known only for a request that finishes the install.
  std::vector<ListedDownload> downloads;
  std::vector<RoomNeed> room;
  /// Nothing if the resolution is a refusal, or if a dry run would have had to fetch something to know.
  std::optional<ChangeResult> change;
};

/// Is called for a request that finishes the install, once it is clear that it will go on.
using BeforeFetching = std::function<void(const Resolution&)>;

/// Looks, resolves, fetches and changes. It refuses before any download wherever that can be known.
InstallResult install(Workspace& workspace, const InstallRequest& request, const Catalog& catalog,
                      const Fetcher& fetcher, const BeforeFetching& before_fetching = {});

/// What would stand in the way of a plain `install`. It runs nothing from the environment.
Resolution resolve_as_it_is(const Environment& env, const State& state, const Catalog& catalog);

}  // namespace zludapack
