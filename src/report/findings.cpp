#include "report/report.hpp"

#include "util/embedded.hpp"

namespace zludapack::report {

Lines describe_status(const operations::Examination& found) {
  const auto& steps = found.state.steps;
  if (steps.empty()) return {};
  const observe::Observation& seen = found.seen;
  const components::Choices& choices = steps.back().choices;
  Lines lines;
  lines.say("{} is installed in {}", steps.back().label(), seen.env.root.display());
  if (seen.payload.app) lines.say("  app:      {}", seen.payload.app->label());
  if (seen.is_variant() && seen.payload.app) lines.say("  variant:  {}", seen.payload.app->variant.name);
  if (seen.torch) lines.say("  torch:    {}", seen.torch->build.version);
  if (steps.back().build)
    lines.say("  mode:     {}, {} the hook", components::mode_name(choices.mode), choices.hook ? "with" : "without");
  if (!choices.adapt.empty()) lines.say("  adapt:    {}", choices.adapt);
  if (seen.tested && !seen.tested->adapt.empty()) lines.say("  tested:   {}", seen.tested->adapt);
  if (!choices.hip_path.empty()) lines.say("  HIP SDK:  {}", choices.hip_path);
  if (choices.gpu) lines.say("  GPU:      {}", choices.gpu->label());
  if (!choices.rocblas.empty()) lines.say("  kernels:  {}", choices.rocblas);
  if (found.launcher) lines.say("  launcher: {}", found.launcher->display());
  if (!choices.start.empty()) lines.say("  start:    {}", choices.start);
  if (!choices.unhidden.empty())
    lines.say("  unhidden: {}", join({choices.unhidden.begin(), choices.unhidden.end()}, ", "));
  if (!found.kept.names.empty()) {
    lines.say("  kept:     {}, for undoing", join_some(found.kept.names));
    lines.say("            That takes {}. To free it: {}", format_size(found.kept.size),
              in_words(to_do({Operation::Prune, seen.env.root})));
  }
  if (const auto& earlier = found.earlier_version) {
    lines.say("  rollback: to {} {}", earlier->name, earlier->old_version);
  } else if (steps.size() > 1 && steps.back().update() == nullptr) {
    lines.say("  rollback: to {}", label_after(steps[steps.size() - 2], steps.back()));
  }
  if (!assess::problems_of_files(found.problems).empty()) return lines;
  if (seen.is_variant()) {
    lines.say("All of the runtime is there.");
  } else {
    lines.say("All {} match{}.", count_of(steps.back().files.size(), "file"),
              seen.is_shipped ? ", and the rest of the runtime is there" : "");
  }
  return lines;
}

Lines describe_versions(const observe::Observation& seen) {
  Strings facts;
  if (seen.torch) facts.push_back("torch " + seen.torch->build.version);
  if (const auto& zluda = seen.zluda) {
    if (zluda->origin != observe::Origin::Script)
      facts.push_back(fmt::format("{} in {} mode", zluda->build.label(), components::mode_name(zluda->choices.mode)));
    if (zluda->sdk) facts.push_back("HIP SDK " + zluda->sdk->sdk.version.str());
    for (const auto& gpu : zluda->sdk.value_or(observe::SdkView()).seen.gpus) facts.push_back(gpu.label());
  }
  for (const auto& card : seen.zluda ? std::vector<hip::Card>() : seen.machine.cards) facts.push_back(card.label());
  for (const auto& driver : seen.machine.drivers) facts.push_back("driver " + driver);
  return facts.empty() ? Lines() : Lines{"Found " + join(facts, ", ")};
}

Lines describe_self_test(const observe::SelfTest& test, bool lists_all) {
  if (test.card.empty()) return {};
  Strings facts{test.card};
  if (test.memory) facts.push_back(format_size(*test.memory) + " of memory");
  if (test.gflops) facts.push_back(fmt::format("{:.1f} TFLOPS in float16", static_cast<double>(*test.gflops) / 1000));
  Lines lines{"Self-test on " + join(facts, ", ")};
  lines.say("Python {}; adapted: {}", test.python, test.groups.empty() ? "nothing" : join(test.groups, ", "));
  size_t right = 0;
  for (const auto& check : test.checks) {
    right += check.verdict == observe::Verdict::Right ? 1 : 0;
    if (check.verdict == observe::Verdict::NotRun || (check.verdict == observe::Verdict::Right && !lists_all)) continue;
    const bool was_compared = check.verdict == observe::Verdict::Right || check.verdict == observe::Verdict::Wrong;
    lines.say("  {:<15} {}{}", check.name, observe::verdict_name(check.verdict),
              was_compared ? ", off by " + check.detail : "");
  }
  lines.say("{} of {} are right.", right, count_of(test.checks.size(), "check"));
  for (const auto& [work, gain] : test.gains) {
    lines.say("With the group fast, {} runs {:.1f} times as fast.", work, static_cast<double>(gain) / 100);
  }
  return lines;
}

Lines bug_report(const observe::Observation& seen, assess::Problems problems, const observe::SelfTest& test) {
  Lines lines{fmt::format("zludapack {}, in an environment of the kind {}", program_version(), seen.env.layout_name())};
  lines.add(describe_versions(seen));
  lines.add(describe_self_test(test, true));
  for (auto& problem : problems) problem.fix = {};
  lines.add(describe_problems(problems));
  for (auto& line : lines) line = without_private_parts(line);
  return lines;
}

}  // namespace zludapack::report
