#include "cli/install_outcome.hpp"

#include "cli/download_report.hpp"
#include "components/launcher.hpp"
#include "doctor/doctor.hpp"

namespace zludapack {
namespace {

/// What `doctor` would say, and what only `install` knows.
Findings what_is_left(const InstallResult& result, const Workspace& workspace, const Catalog& catalog) {
  Findings problems;
  if (!workspace.options().dry_run)
    problems = diagnose(workspace.env(), catalog, result.seen.machine, Depth::AfterChange).findings;
  // Whoever passes --no-hook means it.
  if (!result.resolution.choices.hook)
    std::erase_if(problems, [](const Finding& problem) { return problem.code == "hook-disabled"; });
  add_unseen(problems, result.resolution.problems());
  return problems;
}

Reply describe_preview(const InstallResult& result, const Workspace& workspace) {
  const Findings problems = result.resolution.problems();
  Reply reply{.json = {{"environment", workspace.env().root.display()},
                       {"dry_run", true},
                       {"changed", true},
                       {"downloads", downloads_json(result.downloads)},
                       {"problems", problems_json(problems)}}};
  say_preview(reply, result);
  say_findings(reply, problems);
  if (const std::string room = room_in_words(result.room); !room.empty()) reply.say("{}", room);
  reply.say("This was a dry run: nothing was downloaded or written.");
  return reply;
}

std::string how_to_start(const Step& step, const InstallResult& result, const Workspace& workspace) {
  const Environment& env = workspace.env();
  if (step.find(launcher_path()) == nullptr && env.is_made_by_us) return "your app with " + env.python.display();
  if (step.find(launcher_path()) == nullptr)
    return step.choices.hook ? "your app as usual" : "your app through your own launcher";
  const Path launcher = Roots{workspace.env().root, workspace.state().app}.of(launcher_path());
  const auto& app = result.seen.app;
  const bool needs_it = env.is_made_by_us || (app && (app->uv_script || !app->off_card_flags.empty()));
  return fmt::format("{} {}with {}", app ? app->name() : "your app", needs_it ? "" : "as usual, or ",
                     launcher.display());
}

}  // namespace

Reply describe_refusal(const Resolution& resolution) {
  Findings problems = resolution.problems();
  Reply reply{.json = {{"problems", problems_json(problems)}}, .error = resolution.refusal()};
  problems.erase(std::ranges::find_if(problems, [](const Finding& problem) { return problem.refusal.has_value(); }));
  say_findings(reply, problems);
  return reply;
}

InstallOutcome describe_install(const InstallResult& result, const Workspace& workspace, const Catalog& catalog,
                                const OutputOptions& output, const std::string& undo) {
  if (result.resolution.refusal()) return {describe_refusal(result.resolution)};
  if (!result.change) return {describe_preview(result, workspace)};
  const ChangeResult& change = *result.change;
  const Step& step = change.after.value();
  const Findings problems = what_is_left(result, workspace, catalog);
  warn_of(problems, workspace.reporter());

  Reply reply = describe_change(change, workspace, output);
  reply.json["problems"] = problems_json(problems);
  reply.json["downloads"] = downloads_json(result.downloads);
  reply.findings = problems;
  const bool had_packages = !result.seen.is_unfinished;
  if (!change.changed)
    reply.say("{} is already installed{}.", step.build.label(), had_packages ? "; nothing changed" : "");
  if (workspace.options().dry_run) return {reply};
  if (change.changed) reply.say("Installed {}.", label_after(step, change.before));
  if (has_error(problems)) {
    reply.say("Your app cannot use the GPU yet: do as the warnings say. To check again: {}",
              in_words(own_command(workspace.env(), "doctor")));
  } else if (change.changed || !had_packages) {
    reply.say("Start {}. Its first run compiles GPU kernels and can take 30 minutes.",
              how_to_start(step, result, workspace));
  }
  if (!change.before || !is_same_step(*change.before, step) || !change.packages.empty())
    reply.say("To undo: {}", in_words(own_command(workspace.env(), undo)));
  return {reply, !has_error(problems)};
}

}  // namespace zludapack
