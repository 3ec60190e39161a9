#include "install/workspace.hpp"

#include <fmt/format.h>

#include <utility>

#include "install/transaction.hpp"

namespace zludapack {
namespace {

Error locked(const Environment& env) {
  return {Fault::Busy, "locked", "another zludapack is changing " + env.root.display(),
          "wait for it to end, and try again"};
}

const Step& require_installed(const Workspace& workspace) {
  if (const Step* step = workspace.state().current()) return *step;
  throw Error(Fault::Unsuitable, "not-installed",
              "zludapack has installed nothing in " + workspace.env().root.display(),
              workspace.env().command("install"));
}

}  // namespace

Workspace::Workspace(Disk& disk, Environment env, ChangeOptions options, Reporter& reporter)
    : disk_(disk), env_(std::move(env)), options_(options), reporter_(reporter) {
  if (inspect(env_.root / kStateFolder).kind == FileKind::Missing) return;
  Survey(env_).place(state_path("work"));
  // Before anything is touched, since either may be of a newer format.
  const auto interrupted = interrupted_plan(env_.root);
  state_ = load_state(env_.root);
  if (!options_.dry_run) {
    acquire();
  } else if (interrupted) {
    throw Error(
        Fault::Unsuitable, "interrupted",
        fmt::format("an interrupted {} has to be settled first, and --dry-run writes nothing", interrupted->command),
        "run the command without --dry-run");
  }
}

Workspace::~Workspace() { release(); }

void Workspace::acquire() {
  try {
    disk_.make_folder(env_.root / kStateFolder);
    lock_ = disk_.try_lock(env_.root / state_path("lock"));
    if (!lock_) throw locked(env_);
    Transaction(disk_, env_, reporter_).recover(options_.force);
    state_ = load_state(env_.root);
  } catch (const OsError& error) {
    const bool had_lock = lock_ != nullptr;
    release();
    // The other run has just removed the folder.
    if (!had_lock && error.cause() == OsCause::NotFound) throw locked(env_);
    throw;
  } catch (...) {
    release();
    throw;
  }
}

void Workspace::release() noexcept {
  if (options_.dry_run) return;
  lock_.reset();
  try_to([&] {
    if (inspect(env_.root / kStateFolder).kind == FileKind::Folder) disk_.remove_folder(env_.root / kStateFolder);
  });
}

void Workspace::lock() {
  if (lock_ || options_.dry_run) return;
  acquire();
  // Another run has installed since we looked, and our choices were made without knowing that.
  if (!state_.steps.empty()) throw locked(env_);
}

void Workspace::expect_to_replace(const std::vector<AliasRule>& aliases) {
  std::vector<Path> paths;
  paths.reserve(aliases.size());
  for (const auto& alias : aliases) paths.push_back(locate(env_.site(), "torch/lib/" + alias.to));
  early_.start(paths);
}

ChangeResult Workspace::change_to(const Goal& goal) {
  lock();
  const auto last_of = [](const std::vector<Step>& list) {
    return list.empty() ? std::nullopt : std::optional(list.back());
  };
  ChangeResult result{{}, last_of(state_.steps), last_of(goal.steps)};
  Survey survey(env_, std::exchange(early_, {}));
  result.plan = make_plan(survey, state_, goal, options_.force);
  if (!options_.dry_run) {
    Transaction(disk_, env_, reporter_).run(result.plan);
    state_ = load_state(env_.root);
  }
  for (const auto& warning : result.plan.warnings) reporter_.warn(warning);
  return result;
}

void require_torch(const Environment& env, const std::optional<Torch>& torch, const Strings& cuda_versions,
                   const std::string& zluda, Mode mode) {
  if (const auto problem = torch_problem(env, torch, cuda_versions, zluda)) throw Error(*problem);
  if (mode != Mode::Replace) return;
  if (const auto problem = sharing_problem(env, torch.value())) throw Error(*problem);
}

void require_nvidia_dlls(const Workspace& workspace) {
  const State& state = workspace.state();
  const auto torch = own_torch(workspace.env());
  if (!state.shipped || !torch || build_problem(torch->build, state.steps[0].build.torch_cuda, "")) return;
  const auto is_recorded = [&](const AliasRule& alias) { return torch->row_of_dll(alias.to) != nullptr; };
  const auto was_recorded = [](const Original& original) { return !original.record_hash.empty(); };
  if (torch->record ? std::ranges::any_of(state.steps[0].build.aliases, is_recorded)
                    : std::ranges::any_of(state.originals, was_recorded))
    return;
  throw Error(Fault::Unsuitable, "shipped-runtime",
              "this runtime was packed without NVIDIA's DLLs, so there are none to go back to",
              reinstall_command(workspace.env(), torch->build));
}

ChangeResult rollback(Workspace& workspace) {
  require_installed(workspace);
  std::vector<Step> steps = workspace.state().steps;
  steps.pop_back();
  if (steps.empty()) require_nvidia_dlls(workspace);
  return workspace.change_to({"rollback", std::move(steps)});
}

ChangeResult uninstall(Workspace& workspace) {
  if (workspace.state().steps.empty()) return {};
  require_nvidia_dlls(workspace);
  return workspace.change_to({"uninstall"});
}

ChangeResult repair(Workspace& workspace) {
  const Step& step = require_installed(workspace);
  require_torch(workspace.env(), find_torch(workspace.env()), step.build.torch_cuda, step.build.name(),
                step.choices.mode);
  return workspace.change_to({.command = "repair", .steps = workspace.state().steps, .may_forget_lost_backups = true});
}

}  // namespace zludapack
