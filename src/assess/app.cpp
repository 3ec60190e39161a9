// The app's launcher, and what in the way that the app is started would take it off the card.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

/// VENV_DIR can name any folder. The one that holds it and the app is then no place for a launcher.
bool is_far_from_app(const python::Environment& env) {
  return env.is_venv() && env.app_folder && !env.root.below(*env.app_folder) &&
         env.root.parent() != env.app_folder->parent();
}

/// For a venv of ours, a launcher that knows no script opens a command window.
bool can_be_launched(const observe::Observation& seen) {
  return seen.app && (!seen.app->script.empty() || seen.app->start_script || seen.env.is_made_by_us);
}

std::optional<Error> launcher_problem(const observe::Observation& seen) {
  if (!can_be_launched(seen)) {
    return Error(Fault::Unsuitable, "app-unknown",
                 fmt::format("no app that zludapack knows runs on the Python in {}", seen.env.root.display()),
                 Fix("leave out --launcher, and start your app as usual")
                     .or_else(to_pass("name its script, as in", {"--start", "app.py"})));
  }
  const Path folder = apps::launcher_folder(*seen.app, seen.env);
  const auto way = change::way_to_app(seen.env.root, folder);
  if (!way || is_far_from_app(seen.env) || (!seen.recorded_app.empty() && seen.recorded_app != way)) {
    return Error(Fault::Unsuitable, "app-moved",
                 fmt::format("{} is not where it was beside its Python, or is too far from it", seen.app->name()),
                 to_do({Operation::Uninstall, seen.env.root}).then("install again"));
  }
  if (!seen.has_users_launcher) return std::nullopt;
  return Error(Fault::Unsuitable, "launcher-taken",
               fmt::format("{} is a file of yours, or has your changes", (folder / python::kLauncherName).display()),
               "to get a new launcher, give that file another name and try again");
}

}  // namespace

/// Unasked, it only renews an installed one.
void choose_launcher(Case& c) {
  const observe::Observation& seen = c.seen;
  const bool is_wanted = c.request.is_auto || c.request.start || (c.request.python && c.env.is_made_by_us);
  if (!c.request.launcher && (!(is_wanted || seen.has_launcher()) || !can_be_launched(seen) || is_far_from_app(c.env)))
    return;
  if (const auto problem = launcher_problem(seen)) {
    if (c.request.launcher) return c.refuse(*problem);
    if (is_wanted) c.warn(problem->code(), problem->what(), problem->fix());
    return;
  }
  const apps::App& app = seen.app.value();
  c.plan.launcher = {change::way_to_app(c.env.root, apps::launcher_folder(app, c.env)).value(),
                     apps::launcher_text(app, c.env)};
}

void check_app(Case& c) {
  if (c.env.layout == python::Layout::Embedded && c.seen.user_site_torch)
    c.warn("user-site-torch", "without -s, this Python imports the torch in " + c.seen.user_site_torch->display(),
           "start this Python with -s");
  if (!c.seen.app) return;
  const apps::App& app = *c.seen.app;
  if (const auto own = apps::own_zluda_problem(app))
    c.warn(own->code(), fmt::format("{}, so it does not need zludapack's", own->what()), own->fix());
  const Fix use_launcher =
      c.plan.launcher || c.seen.has_launcher() ? fmt::format("start it with {}", python::kLauncherName) : Fix();
  if (app.uv_script) {
    c.warn("uv-run",
           fmt::format("{} starts {} through uv run, which puts the old torch back each time", app.uv_script->name(),
                       app.name()),
           use_launcher.empty() ? "add the line \"set UV_NO_SYNC=1\" at the top of that file" : use_launcher);
  }
  for (const auto& [flag, script] : app.off_card_flags) {
    c.warn("off-card-flag", fmt::format("{} has {}, which keeps {} off the card", script.name(), flag, app.name()),
           use_launcher.or_else("take that flag out of the file"));
  }
}

}  // namespace zludapack::assess
