#include "operations/workspace.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "components/goal.hpp"
#include "observe/last_start.hpp"
#include "observe/self_test_record.hpp"
#include "python/app_python.hpp"
#include "python/venv.hpp"
#include "resolve/lock.hpp"

namespace zludapack::operations {
namespace {

/// In the app's folder, where the search for a Python passes over names that start so.
constexpr std::string_view kVenvLock = ".zludapack-venv.lock";
constexpr std::string_view kRemovedVenv = ".zludapack-removed-venv";

/// `venv` is where it stands now.
change::Trash trash_of_venv(const python::Environment& venv) {
  change::Trash trash{RelPath(std::string(kRemovedVenv))};
  for (const auto& [name, info] : read_folder(venv.root)) {
    const bool is_saved = same_name(name, kSavedFolder) && info.kind == FileKind::Folder;
    trash.parts[name] = is_saved ? change::Trash::Part{"", change::Trash::Rule::Save} : change::Trash::Part{name};
  }
  trash.parts[std::string(python::kPipLogName)] = {.rule = change::Trash::Rule::Delete};
  if (resolve::read_lock(venv.root))
    trash.parts[std::string(resolve::kLockName)] = {.rule = change::Trash::Rule::Delete};
  trash.evidence.add(python::files_of_new_venv(venv));
  return trash;
}

Error locked(const python::Environment& env) {
  return {Fault::Busy, "locked", "another zludapack is changing " + env.root.display(),
          "wait for it to end, and try again"};
}

change::Components places_in(const python::Environment& env, const components::State& state) {
  return components::components_of({.env = env, .before = {.shipped = state.shipped}});
}

/// Once pip or uv has put the old torch back, no undo would use the kept one, and the new swap keeps the same again.
std::vector<change::Replacement> take_needless_copies(const change::Tree& tree, const change::ReplacementOrder& order,
                                                      std::vector<components::Step>& steps) {
  if (!order.policy.yields_to_pip || order.packages.empty()) return {};
  const change::VersionChange& next = order.packages[0];
  std::vector<change::Replacement> needless;
  bool is_latest = true;
  for (auto& step : std::views::reverse(steps)) {
    if (step.replacements.empty() || step.update() != nullptr || step.replacements[0].packages[0].name != next.name)
      continue;
    if (std::exchange(is_latest, false) && !change::Undoing(tree, step.replacements[0]).is_moot) break;
    if (step.replacements[0].packages[0].old_version != next.old_version) continue;
    std::ranges::move(std::exchange(step.replacements, {}), std::back_inserter(needless));
  }
  return needless;
}

Fix way_to_get_ours(const python::Environment& env, const components::Step& step) {
  if (!step.build) return to_install(env.root);
  const InstallRequest request{.build = {step.build->release, step.build->rocm}};
  const std::string text = "install it afresh, with your --from if you used one";
  return step.choices.rocblas.empty() ? to_install(env.root, request, text)
                                      : to_install_with_pack(env.root, request, text);
}

}  // namespace

std::optional<python::Environment> find_half_removed_venv(const Path& named) {
  if (is_file(named / "pyvenv.cfg")) return std::nullopt;
  std::vector<Path> folders{named, named.parent()};
  try_to([&] { std::ranges::copy(python::apps_in(named), std::back_inserter(folders)); });
  for (const auto& app : folders) {
    if (!exists(app / kRemovedVenv) && !exists(app / fmt::format("{}{}", kRemovedVenv, change::kJudgedEnding)))
      continue;
    for (const auto name : python::kOwnVenvNames) {
      const Path root = app / name;
      if (!exists(root) && (app != named.parent() || root == named))
        return python::Environment{.root = root, .is_made_by_us = true, .is_planned = true};
    }
  }
  return std::nullopt;
}

Workspace::Workspace(Disk& disk, python::Environment env, ChangeOptions options, Reporter& reporter)
    : disk_(disk), env_(std::move(env)), options_(options), reporter_(reporter) {
  if (inspect(env_.root / change::kStateFolder).kind == FileKind::Missing) return;
  std::optional<std::string> interrupted;
  try {
    const change::DiskTree tree({env_.root});
    change::Survey(tree, components::components_of({})).place(change::work_folder());
    // Before anything is touched, since either may be of a newer format.
    state_ = components::load_state(env_.root);
    interrupted = change::interrupted_command(env_.root, places_in(env_, state_));
  } catch (const OsError& error) {
    // Another run has just moved the file.
    if (error.cause() == OsCause::NotFound) throw locked(env_);
    throw;
  }
  if (!options_.dry_run) {
    acquire();
    has_recovered_ = interrupted.has_value();
  } else if (interrupted) {
    throw Error(Fault::Unsuitable, "interrupted",
                fmt::format("an interrupted {} has to be settled first, and --dry-run writes nothing", *interrupted),
                to_pass("run the command without", {"--dry-run"}));
  }
}

Workspace::~Workspace() { release(); }

change::Transaction Workspace::transaction(const std::string& app, bool is_dry_run, Reporter& reporter,
                                           bool saves_in_app) const {
  const change::Gate gate(disk_, env_.root, reporter, saves_in_app ? env_.root.parent() : env_.root);
  return {gate, state_.app.empty() ? app : state_.app, places_in(env_, state_), is_dry_run};
}

change::ComponentSource Workspace::components(const components::State& after) const {
  return [this, &after](const change::Tree& tree) {
    return components::components_of(components::look_at(env_, tree, state_, after.current()));
  };
}

void Workspace::lock_app() {
  if (!env_.is_made_by_us || app_lock_) return;
  app_lock_ = disk_.try_lock(env_.root.parent() / kVenvLock);
  // Another run may have made or removed the venv since we looked.
  if (!app_lock_ || exists(env_.root) == env_.is_planned) throw locked(env_);
  clear_removed_venv();
}

void Workspace::clear_removed_venv() const {
  const Path app = env_.root.parent();
  const Path removed = app / kRemovedVenv;
  change::Gate(disk_, app, reporter_)
      .clear(exists(removed) ? trash_of_venv(python::open_environment(removed))
                             : change::Trash{RelPath(removed.name())});
}

void Workspace::remove_venv(change::Transaction& change) {
  if (options_.dry_run) {
    std::vector<RelPath> paths;
    for (const auto& name : list_folder(env_.root)) {
      if (is_bare_name(name) && name != change::kStateFolder) paths.emplace_back(name);
    }
    return change.preview_removal(paths, trash_of_venv(env_));
  }
  // If the change could not tidy up after itself, this says why.
  change.recover(components({}), false);
  // Windows does not move a folder with an open file in it.
  release();
  disk_.rename(env_.root, env_.root.parent() / kRemovedVenv);
  disk_.sync_folder(env_.root.parent());
  clear_removed_venv();
}

void Workspace::acquire() {
  lock_app();
  try {
    disk_.make_folder(env_.root / change::kStateFolder);
    lock_ = disk_.try_lock(env_.root / change::state_path("lock"));
    if (!lock_) throw locked(env_);
    transaction("", false, reporter_).recover(components({}), options_.force);
    state_ = components::load_state(env_.root);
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
  try_to_clean_up([&] {
    if (inspect(env_.root / change::kStateFolder).kind != FileKind::Folder) return;
    if (!is_file(env_.root / change::state_path("state.json"))) {
      observe::forget_last_start(disk_, env_.root);
      observe::forget_self_test(disk_, env_.root);
    }
    disk_.remove_folder(env_.root / change::kStateFolder);
  });
}

void Workspace::lock() {
  if (lock_ || options_.dry_run) return;
  if (env_.is_planned && !app_lock_) return lock_app();
  acquire();
  // Another run has installed since we looked, and our choices were made without knowing that.
  if (!state_.steps.empty()) throw locked(env_);
}

void Workspace::expect_to_replace(const std::vector<catalog::AliasRule>& aliases) {
  std::vector<Path> paths;
  paths.reserve(aliases.size());
  for (const auto& alias : aliases) paths.push_back(locate(env_.site(), "torch/lib/" + alias.to));
  early_.start(paths);
}

void Workspace::rehearse(const std::vector<RelPath>& leaving) const {
  if (state_.steps.empty()) return;
  Reporter silent;
  change::Transaction change = transaction("", true, silent);
  const change::PlanOptions options{.force = options_.force, .awaits_downloads = true};
  change::Rounds rounds(change, components(state_), "install", state_.ledger(), options, early_);
  rounds.withdraw_from(leaving);
  rounds.place([&](change::PlanBuilder& plan, const change::Ledger& ledger) {
    change::Store store(plan.survey(), {}, {});
    change::plan_files(plan, store, ledger, ledger.files, options);
  });
}

ChangeResult Workspace::change_to(const Destination& destination) {
  lock();
  ChangeResult result;
  change::Transaction change = transaction(destination.app, options_.dry_run, reporter_, destination.removes_venv);
  change.perform([&] { result = run_rounds(destination, change, std::exchange(early_, {})); }, components({}));
  // It was of the environment as that was before.
  if (result.changed && !options_.dry_run) try_to([&] { observe::forget_last_start(disk_, env_.root); });
  if (destination.removes_venv) remove_venv(change);
  result.has_removed_venv = destination.removes_venv;
  result.changed = result.changed || destination.removes_venv;
  state_ = components::load_state(env_.root);
  return result;
}

ChangeResult Workspace::run_rounds(const Destination& destination, change::Transaction& change,
                                   change::EarlyHashes early) const {
  components::State after{.steps = destination.steps,
                          .shipped = state_.shipped && !destination.steps.empty(),
                          .rewritten = destination.rewritten.value_or(state_.rewritten),
                          .updaters = state_.updaters};
  // Opened before a rollback moves it.
  Bytes updater;
  if (is_file(env_.root / components::updater_path()))
    updater = open_file(windows_system_folder() ? own_program() : env_.root / components::updater_path());
  const change::PlanOptions options{options_.force, destination.may_forget_lost_backups,
                                    after.steps.empty() ? Fix() : way_to_get_ours(env_, after.steps.back())};
  change::Rounds rounds(change, components(after), destination.command, state_.ledger(), options, std::move(early));
  ChangeResult result;
  const auto tell = [&](change::ReplacementPolicy policy, const std::vector<change::VersionChange>& packages) {
    if (policy.is_app_version && !packages.empty()) result.app = packages[0];
    if (policy.yields_to_pip) result.packages.insert(result.packages.end(), packages.begin(), packages.end());
  };

  for (size_t index = state_.steps.size(); index-- > (destination.gives_up_undoing ? 0 : after.steps.size());) {
    for (const auto& replacement : std::views::reverse(state_.steps[index].replacements)) {
      // Whoever uninstalls ZLUDA does not ask for an older app. The `--force` of a rollback is not for what is kept.
      if (destination.gives_up_undoing || (replacement.policy.is_app_version && after.steps.empty())) {
        rounds.forget(replacement, destination.command != "rollback" && !destination.saves_what_was_kept);
        continue;
      }
      if (replacement.policy.is_app_version) change::require_unused({env_.python});
      tell(replacement.policy, rounds.undo(replacement, state_.updaters));
    }
  }
  for (const auto& order : destination.replacements) {
    const bool is_update = order.policy.is_app_version;
    if (is_update) change::require_unused({env_.python});
    for (const auto& copy : take_needless_copies(change.tree(), order, after.steps)) rounds.forget(copy, false);
    change::Replacement made = rounds.replace(order, fmt::format("step{}", after.steps.size()));
    if (!order.packages.empty()) after.steps.back().replacements.push_back(std::move(made));
    after.shipped = after.shipped || is_update;
    tell(order.policy, order.packages);
  }
  const auto is_in_app = [](const FileRecord& file) { return !change::is_in_tree(file.path); };
  for (const auto& step : change.roots().app.empty() ? std::vector<components::Step>() : after.steps) {
    if (std::ranges::any_of(step.files, is_in_app)) after.app = change.roots().app;
  }
  result.changes = rounds.place([&](change::PlanBuilder& plan, const change::Ledger& ledger) {
    components::plan_steps(plan, state_, ledger, after, destination.fresh, options, updater);
  });

  for (const auto& [message, fix] : rounds.warnings()) change.reporter().warn(message, fix);
  result.changed = rounds.has_changed();
  if (const components::Step* step = state_.current()) result.before = *step;
  if (const components::Step* step = after.current()) result.after = *step;
  return result;
}

}  // namespace zludapack::operations
