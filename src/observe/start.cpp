#include "apps/start.hpp"

#include "observe/observation.hpp"

namespace zludapack::observe {

void observe_start(Observation& seen, const std::optional<std::string>& typed) {
  auto& app = seen.app;
  const python::Environment& env = seen.env;
  const Path folder = app ? app->folder : env.app_folder.value_or(env.root.parent());
  const std::string recorded = seen.installed ? seen.installed->choices.start : "";
  if (typed || !recorded.empty()) {
    const auto error = failure_of([&] { seen.start = apps::checked_start(folder, typed.value_or(recorded)); });
    // A recorded script that an update has removed only leaves the question open again.
    if (error && typed) seen.bad_inputs.push_back(*error);
  }
  if (!app && !seen.start.empty()) app = {.profile = {.name = printable(folder.name())}, .folder = folder};
  if (!app) return;
  if (app->profile.scripts.empty()) seen.start_candidates = apps::start_candidates(folder);
  // It is recorded too, so that a script which comes later changes nothing.
  if (seen.start.empty() && app->script.empty() && !app->start_script && seen.start_candidates.size() == 1)
    seen.start = seen.start_candidates[0];
  if (seen.start.empty() || same_name(seen.start, app->script)) return;
  app->script = seen.start;
  app->start_script.reset();
}

}  // namespace zludapack::observe
