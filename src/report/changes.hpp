// What an operation would do, or has done.
#pragma once

#include "operations/install.hpp"
#include "operations/update.hpp"
#include "report/wording.hpp"

namespace zludapack::report {

/// "ComfyUI, with Python 3.13, on an AMD Radeon RX 6600 (gfx1032)", and a line for each thing that is to be done.
/// Spaces make no columns in a dialog's font.
Lines describe_plan(const operations::InstallResult& result, bool in_columns = true);
/// "This needs 14 GB of disk space, and C: has 212 GB." Empty if it needs none.
std::string space_in_words(const std::vector<SpaceNeed>& needs);

/// The changes to the files and the packages. Each operation adds its own last words.
Lines describe_change(const operations::ChangeResult& result, bool is_dry_run, bool is_verbose);
/// The step's build, with its mode where that differs from the step before.
std::string label_after(const components::Step& step, const std::optional<components::Step>& before);

/// For an install that went through: whether the app can start now, and that `undo` takes it back.
Lines last_words(const operations::InstallResult& result, Operation undo);
Lines last_words(const operations::UpdateResult& result, const python::Environment& env);
Lines last_words(const operations::RepairResult& result);
Lines last_words_of_uninstall(const operations::ChangeResult& result, const python::Environment& env, bool is_dry_run);
Lines last_words_of_prune(const observe::KeptPackages& kept, const python::Environment& env, bool is_dry_run);

}  // namespace zludapack::report
