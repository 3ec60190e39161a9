#include "operations/operations.hpp"

#include <fmt/format.h>

#include "observe/shared_files.hpp"
#include "operations/new_torch.hpp"

namespace zludapack::operations {
namespace {

const components::Step& require_installed(const Workspace& workspace) {
  if (const components::Step* step = workspace.state().current()) return *step;
  throw assess::not_installed(workspace.env()).as_error();
}

void require_nvidia_dlls(const Workspace& workspace) {
  if (!workspace.state().shipped) return;
  if (const auto lack = components::lack_of_nvidia_dlls(components::look_at(workspace.env(), workspace.state())))
    throw Error(*lack);
}

Destination without_undoing(std::string command, std::vector<components::Step> steps) {
  // The steps before an update belong to a version of the app that is given up.
  const auto updated = std::find_if(steps.rbegin(), steps.rend(), std::mem_fn(&components::Step::update));
  if (updated != steps.rend()) steps.erase(steps.begin(), std::prev(updated.base()));
  for (auto& step : steps) step.replacements.clear();
  return {.command = std::move(command), .steps = std::move(steps), .gives_up_undoing = true};
}

}  // namespace

ChangeResult reach(Workspace& workspace, const components::Goal& goal) {
  const components::State& state = workspace.state();
  // Only a shipped runtime's files depend on its torch, whose RECORD is long to read.
  FileSet files =
      components::files_of(goal, state.shipped ? components::look_at(workspace.env(), state)
                                               : components::Scene{.env = workspace.env(), .before = state});
  const components::Step step{goal.zluda ? std::optional(goal.zluda->build) : std::nullopt, goal.choices,
                              files.records()};
  std::vector<components::Step> steps = state.steps;
  std::vector<change::ReplacementOrder> replacements = components::replacements_of(goal, workspace.env());
  if (steps.empty() || !replacements.empty() || !components::is_same_step(steps.back(), step)) steps.push_back(step);
  return workspace.change_to({.command = goal.app_files ? "update" : "install",
                              .steps = std::move(steps),
                              .fresh = std::move(files),
                              .replacements = std::move(replacements),
                              .app = goal.app});
}

ChangeResult rollback(Workspace& workspace) {
  const change::Replacement* update = require_installed(workspace).update();
  const python::Environment& env = workspace.env();
  const change::DiskTree tree({env.root});
  std::vector<components::Step> steps = workspace.state().steps;
  if (update != nullptr ? update->is_gone(tree) : steps.size() == 1) {
    // The state is what lets it be updated.
    if (update != nullptr || (workspace.state().shipped && is_file(env.root / components::app_identity_path()))) {
      throw Error(Fault::Unsuitable, "shipped-runtime", "no earlier version of this app is kept",
                  to_remove_app(env.root));
    }
    require_nvidia_dlls(workspace);
  }
  if (update != nullptr && workspace.options().force && !change::Undoing(tree, *update).lost.empty())
    return workspace.change_to(without_undoing("rollback", std::move(steps)));
  steps.pop_back();
  return workspace.change_to({"rollback", std::move(steps)});
}

ChangeResult uninstall(Workspace& workspace) {
  if (workspace.state().steps.empty()) return {};
  require_nvidia_dlls(workspace);
  ChangeResult result = workspace.change_to({"uninstall"});
  // A venv of ours stays, and still needs its Python.
  const python::Environment& env = workspace.env();
  if (!workspace.options().dry_run && !env.is_made_by_us && observe::is_remembered(env))
    try_to([&] { observe::forget_app(workspace.disk(), observe::recall_app(env)); });
  return result;
}

ChangeResult remove_venv(Workspace& workspace) {
  const python::Environment& env = workspace.env();
  if (!env.is_made_by_us) {
    throw usage_error(fmt::format("zludapack did not make {}, so it does not remove it", env.root.display()),
                      to_do({Operation::Uninstall, env.root}, "to take only ZLUDA out of it, run"));
  }
  if (inspect(env.root).kind == FileKind::Link) {
    throw Error(Fault::Unsuitable, "linked-path",
                fmt::format("{} is a link, and zludapack never deletes through a link", env.root.display()),
                to_do({.operation = Operation::Uninstall, .environment = real_path(env.root), .removes_venv = true},
                      "to remove the venv that it leads to, run"));
  }
  const observe::KnownApp app = observe::recall_app(env);
  ChangeResult result{.changed = true, .has_removed_venv = true};
  if (env.is_planned) {
    workspace.lock();
  } else {
    std::vector<Path> programs{env.python, locate(env.root, "Scripts/pythonw.exe")};
    // Another app may have loaded those that it shares.
    const Path lib = locate(env.site(), "torch/lib");
    for (const auto& name : list_folder(lib, "*.dll")) programs.push_back(lib / name);
    change::require_unused(programs);
    result = workspace.change_to({.command = "uninstall", .removes_venv = true});
  }
  if (!workspace.options().dry_run) try_to([&] { observe::forget_app(workspace.disk(), app); });
  return result;
}

ChangeResult prune(Workspace& workspace) {
  const std::vector<components::Step>& steps = workspace.state().steps;
  if (std::ranges::any_of(steps, [](const components::Step& step) { return !step.replacements.empty(); }))
    return workspace.change_to(without_undoing("prune", steps));
  const auto current = steps.empty() ? std::nullopt : std::optional(steps.back());
  return {current, current};
}

ChangeResult repair_install(Workspace& workspace, const catalog::Catalog& catalog, const fetch::Cache& cache) {
  const python::Environment& env = workspace.env();
  const components::Step& step = require_installed(workspace);
  if (step.is_variant()) return workspace.change_to({"repair", workspace.state().steps});
  const auto torch = python::find_torch(env);
  const auto unfit = step.build ? python::torch_problem(env, torch, step.build->torch_cuda, step.build->name())
                     : torch && assess::torches_of(step.choices.backend, catalog).has_kind_of(torch->build)
                         ? std::nullopt
                         : std::optional(python::other_kind_of_torch(env, torch, "the app is set up for another"));
  if (unfit) {
    for (const auto& problem : examine(env, catalog).problems) {
      if (problem.code == unfit->code()) throw problem.as_error();
    }
    throw Error(*unfit);
  }
  const bool patches_torch = step.build && step.choices.mode == Mode::Replace;
  if (const auto problem = patches_torch ? assess::sharing_problem(env, *torch) : std::nullopt) throw Error(*problem);
  const auto overwritten = observe::find_overwritten_files(env, workspace.state(), *torch, observe::Depth::Full);
  auto copies = find_sound_copies(overwritten, env, cache);
  if (copies.size() < overwritten.size()) {
    workspace.reporter().warn("neither another app nor the cache has all of torch's overwritten files",
                              python::PackageTool(env, "torch").reinstall_torch(torch->build));
  }
  if (torch->installer == "zludapack" && !workspace.state().shipped) {
    const auto lost = observe::find_lost_files(*torch);
    std::ranges::move(find_sound_copies(lost, env, cache), std::back_inserter(copies));
  }
  Destination destination{.command = "repair", .steps = workspace.state().steps, .may_forget_lost_backups = true};
  // They are copied and not linked, so that whatever wrote through the link cannot do so again.
  if (!copies.empty() && !workspace.options().dry_run)
    destination.replacements.push_back({.policy = change::kRepairPolicy, .stage = change::staging_of(copies)});
  ChangeResult result = workspace.change_to(destination);
  for (const auto& copy : copies)
    result.changes.push_back({change::Change::Kind::Restore, copy.path, {.place = "of torch", .lists_names = true}});
  result.changed = result.changed || !copies.empty();
  return result;
}

}  // namespace zludapack::operations
