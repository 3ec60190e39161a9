#include "operations/operations.hpp"

namespace zludapack::operations {

Examination examine(const python::Environment& env, const catalog::Catalog& catalog, observe::Depth depth) {
  Examination found{components::load_state(env.root)};
  const components::State& state = found.state;
  found.seen = observe::observe_as_it_is(observe::observe_environment(env, state, catalog), state, catalog, depth);
  found.problems = assess::assess(found.seen, catalog);
  if (depth < observe::Depth::Full || state.steps.empty()) return found;
  if (!found.seen.is_shipped) found.changes_of_backend = assess::changes_of_backend(found.seen, catalog);
  found.kept = observe::kept_for_undoing(env, state);
  if (const change::Replacement* update = state.current()->update();
      update != nullptr && !update->is_gone(change::DiskTree({env.root})))
    found.earlier_version = update->packages[0];
  found.launcher = launcher_of(env, state);
  return found;
}

std::optional<Path> launcher_of(const python::Environment& env, const components::State& state) {
  if (state.steps.empty() || state.current()->find(components::launcher_path()) == nullptr) return std::nullopt;
  return change::Roots{env.root, state.app}.of(components::launcher_path());
}

observe::KnownApp note_on(const observe::Observation& seen) {
  observe::KnownApp note = seen.note;
  if (seen.app) std::tie(note.name, note.folder) = std::pair(seen.app->name(), seen.app->folder);
  return note;
}

}  // namespace zludapack::operations
