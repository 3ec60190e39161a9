#include "operations/examine.hpp"

namespace zludapack {

Examination examine(const Environment& env, const Catalog& catalog, Depth depth) {
  Examination found{load_state(env.root)};
  const State& state = found.state;
  found.seen = observe_as_it_is(observe_environment(env, state, catalog), state, catalog, depth);
  found.problems = assess(found.seen, catalog);
  if (depth < Depth::Full || state.steps.empty()) return found;
  found.kept = kept_for_undoing(env, state);
  if (const Replacement* update = state.current()->update();
      update != nullptr && !update->is_gone(DiskTree({env.root})))
    found.earlier_version = update->packages[0];
  found.launcher = launcher_of(env, state);
  return found;
}

SelfTestResult test_card(Disk& disk, const Environment& env, SelfTestRequest request, const Catalog& catalog,
                         Reporter& reporter) {
  Observation seen = observe_environment(env, load_state(env.root), catalog, std::vector<InstalledPackage>());
  seen.machine = observe_machine({}, catalog);
  if (request.kind.empty()) request.kind = seen.app ? seen.app->profile.work : "all";
  SelfTestResult result{request.kind};
  try {
    if (seen.machine.is_windows) result.test = run_self_test(disk, env, request, reporter);
  } catch (const Error& error) {
    if (error.fault() != Fault::Interrupted) throw;
    throw error.with_fix("try again, and it goes on from here: ZLUDA keeps what it has compiled");
  }
  result.problems = assess_self_test(result.test, seen, request.limit);
  if (!has_code(result.problems, "probe-passed")) return result;
  KnownApp note = note_on(seen);
  note.warmed_on = seen.machine.drivers;
  try_to([&] { remember_app(disk, note); });
  return result;
}

std::optional<Path> launcher_of(const Environment& env, const State& state) {
  if (state.steps.empty() || state.current()->find(launcher_path()) == nullptr) return std::nullopt;
  return Roots{env.root, state.app}.of(launcher_path());
}

KnownApp note_on(const Observation& seen) {
  KnownApp note = seen.note;
  if (seen.app) std::tie(note.name, note.folder) = std::pair(seen.app->name(), seen.app->folder);
  return note;
}

}  // namespace zludapack
