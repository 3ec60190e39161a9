// Bringing a shipped app's tree to another version, and repairing it.
#pragma once

#include "assess/assessment.hpp"
#include "operations/workspace.hpp"
#include "sdk/store.hpp"
#include "ship/published.hpp"

namespace zludapack::operations {

/// Throws unless the environment is one.
ship::AppTree open_app_tree(const Workspace& workspace);

/// One transaction and one step. It fetches only what the tree lacks, and that only once nothing of the user's is in
/// the way.
ChangeResult update_app(Workspace& workspace, const ship::AppTree& tree, ship::AppVersion& version);

struct AppRepair {
  ChangeResult change;
  size_t files = 0;  ///< of the payload
};

/// As `repair`, and for the payload too. A file that the user may have edited stays, or is saved if it is
/// only shorter, unless the workspace has `force`.
AppRepair repair_app(Workspace& workspace, const ship::AppTree& tree,
                     const std::function<ship::AppVersion&()>& open_version);

struct UpdateOptions {
  std::optional<std::string> from;  ///< another channel file than the app names
  bool allows_downgrade = false;
};

struct UpdateResult {
  change::VersionChange app;  ///< to the channel's version
  bool is_available = false;
  bool changed = false;
  uint64_t downloaded = 0;
  assess::Problems problems;  ///< looked for only where ZLUDA has changed
};

/// In a dry run, it only reads the channel.
UpdateResult update(Workspace& workspace, const UpdateOptions& options, const catalog::Catalog& catalog,
                    const fetch::Fetcher& fetcher);

struct RepairResult : AppRepair {
  std::string app;                     ///< its name and version, if files were to be downloaded
  std::optional<uint64_t> downloaded;  ///< nothing if the channel was not needed
  assess::Problems problems;           ///< those of the install that are left
  bool has_lost_files = false;
};

/// With a fetcher, a shipped app gets its own missing and damaged files from its channel.
RepairResult repair(Workspace& workspace, const catalog::Catalog& catalog, const fetch::Fetcher* fetcher,
                    const std::optional<std::string>& from = {});

}  // namespace zludapack::operations
