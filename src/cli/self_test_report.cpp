#include "cli/self_test_report.hpp"

#include "base/user_paths.hpp"

namespace zludapack {
namespace {

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array kNames{"not-run", "right", "wrong", "failed", "crashed", "hung", "no-gpu"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string card_line(const SelfTest& test) {
  Strings facts{test.card};
  if (test.memory) facts.push_back(format_size(*test.memory) + " of memory");
  if (test.gflops) facts.push_back(fmt::format("{:.1f} TFLOPS in float16", static_cast<double>(*test.gflops) / 1000));
  return join(facts, ", ");
}

}  // namespace

void SelfTestOptions::declare(Flags& flags) {
  flags.number("--jobs N", jobs, 1, 64, "Pythons to run at once (default: by the cores and the free memory)");
  flags.number("--probe-timeout SECONDS", seconds, 1, 86400, "How long each check may take (default: 2700)");
}

SelfTestRequest SelfTestOptions::request(const std::string& kind) const {
  return {kind, jobs, seconds ? std::chrono::seconds(*seconds) : kProbeStepLimit};
}

void say_checks(Reply& reply, const SelfTest& test, bool lists_all) {
  Json checks = Json::array();
  for (const auto& check : test.checks)
    checks.push_back(
        {{"name", check.name}, {"result", verdict_name(check.verdict)}, {"detail", hide_user(check.detail)}});
  reply.json["probe"] = {{"card", test.card.empty() ? Json() : Json(test.card)},
                         {"memory", or_null(test.memory)},
                         {"gflops", or_null(test.gflops)},
                         {"groups", test.groups},
                         {"jobs", test.jobs},
                         {"gains", Json::object()},
                         {"checks", checks}};
  if (test.card.empty()) return;
  reply.say("Self-test on {}", card_line(test));
  reply.say("Python {}; adapted: {}", test.python, test.groups.empty() ? "nothing" : join(test.groups, ", "));
  size_t right = 0;
  for (const auto& check : test.checks) {
    right += check.verdict == Verdict::Right ? 1 : 0;
    if (check.verdict == Verdict::NotRun || (check.verdict == Verdict::Right && !lists_all)) continue;
    const bool was_compared = check.verdict == Verdict::Right || check.verdict == Verdict::Wrong;
    reply.say("  {:<15} {}{}", check.name, verdict_name(check.verdict), was_compared ? ", off by " + check.detail : "");
  }
  reply.say("{} of {} are right.", right, count_of(test.checks.size(), "check"));
  for (const auto& [work, gain] : test.gains) {
    reply.json["probe"]["gains"][work] = static_cast<double>(gain) / 100;
    reply.say("With the group fast, {} runs {:.1f} times as fast.", work, static_cast<double>(gain) / 100);
  }
}

void say_self_test(Reply& reply, const SelfTest& test) {
  say_checks(reply, test);
  say_findings(reply, test.findings);
  reply.findings = test.findings;
  reply.found_problem = reply.found_problem || has_error(test.findings);
}

}  // namespace zludapack
