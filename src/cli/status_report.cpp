#include "cli/status_report.hpp"

#include "base/system.hpp"
#include "components/hook.hpp"
#include "components/launcher.hpp"
#include "install/install.hpp"

namespace zludapack {

Reply describe_status(const Environment& env, const Catalog& catalog) {
  auto [state, torch, findings] = read_status(env, Depth::Full, catalog);
  if (const auto loss = has_code(findings, "interrupted") ? std::nullopt : find_damaged_keeping(env, state))
    findings.push_back(*loss);
  const Step* step = state.current();
  const KeptPackages kept = kept_for_undoing(env, state);
  Reply reply;
  reply.json = {{"environment", env.root.display()},
                {"layout", env.layout_name()},
                {"torch", torch ? Json(torch->build.version) : Json()},
                {"installed", installed_json(step)},
                {"steps", state.steps.size()},
                {"kept_size", kept.size}};
  if (step != nullptr) {
    const Choices& choices = step->choices;
    reply.say("{} is installed in {}", step->build.label(), env.root.display());
    std::optional<BundleIndex> index;
    // If it cannot be read, a finding says so.
    try_to([&, &installed = state] { index = read_runtime_index(env.root, installed); });
    if (index && index->app) {
      reply.say("  app:      {}", index->app->label());
      reply.json["app"] = {{"name", index->app->name}, {"version", index->app->version}};
    }
    if (torch) reply.say("  torch:    {}", torch->build.version);
    reply.say("  mode:     {}, {} the hook", mode_name(choices.mode), choices.hook ? "with" : "without");
    if (!choices.adapt.empty()) reply.say("  adapt:    {}", choices.adapt);
    if (!choices.hip_path.empty()) reply.say("  HIP SDK:  {}", choices.hip_path);
    if (choices.gpu) reply.say("  GPU:      {}", choices.gpu->label());
    if (!choices.rocblas.empty()) reply.say("  kernels:  {}", choices.rocblas);
    if (step->find(launcher_path()) != nullptr)
      reply.say("  launcher: {}", Roots{env.root, state.app}.of(launcher_path()).display());
    if (!kept.names.empty()) {
      reply.say("  kept:     {}, for undoing", join_some(kept.names));
      reply.say("            That takes {}. To free it: {}", format_size(kept.size),
                in_words(own_command(env, "prune")));
    }
    if (const Replacement* update = step->update()) {
      if (!update->is_gone(DiskTree({env.root})))
        reply.say("  rollback: to {} {}", update->packages[0].name, update->packages[0].old_version);
    } else if (state.steps.size() > 1) {
      reply.say("  rollback: to {}", label_after(state.steps[state.steps.size() - 2], *step));
    }
    if (findings.empty())
      reply.say("All {} match{}.", count_of(step->files.size(), "file"),
                index ? ", and the rest of the runtime is there" : "");
  }
  // The exit code speaks of the install's files alone.
  reply.found_problem = has_error(findings);
  Findings problems = findings;
  if (windows_system_folder() && !find_wheel_hook(env))
    add_unseen(problems, resolve_as_it_is(env, state, catalog).machine_problems);
  reply.json.update({{"findings", findings_json(findings)}, {"problems", problems_json(problems)}});
  say_findings(reply, problems);
  reply.findings = problems;
  return reply;
}

}  // namespace zludapack
