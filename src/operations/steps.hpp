// The operations that add a step to an environment's history, or take steps off it.
#pragma once

#include "components/goal.hpp"
#include "operations/workspace.hpp"

namespace zludapack::operations {

/// The last part of `install`, once all is chosen and at hand.
ChangeResult reach(Workspace& workspace, const components::Goal& goal);
ChangeResult rollback(Workspace& workspace);
ChangeResult uninstall(Workspace& workspace);
/// Uninstalls, and removes a venv that zludapack made. The user's files in it are saved in the app's folder.
ChangeResult remove_venv(Workspace& workspace);
/// Gives up what swaps and updates have set aside, so that no undo brings it back.
ChangeResult prune(Workspace& workspace);
ChangeResult repair_install(Workspace& workspace, const catalog::Catalog& catalog);

}  // namespace zludapack::operations
