#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

Fix way_to_change(const observe::Observation& seen, const std::string& choice, const std::string& purpose) {
  // The variable has the last word, and a wheel's hook has nothing else.
  if (seen.machine.variable("ZLUDAPACK_ADAPT") || seen.wheel_tool)
    return fmt::format("{}, add {} to the variable ZLUDAPACK_ADAPT", purpose, choice);
  return to_install(seen.env.root, {.adapt = choice}, purpose + ", run");
}

class SelfTestJudge {
 public:
  SelfTestJudge(const observe::SelfTest& test, const observe::Observation& seen, std::chrono::seconds limit)
      : test_(test), seen_(seen), root_(seen.env.root), limit_(limit) {}

  Problem of_start(const observe::TestStep& step) const {
    if (step.verdict == observe::Verdict::NoGpu) {
      return {"probe-failed", Severity::Error,
              fmt::format("torch finds no GPU: torch.cuda.is_available() is False{}",
                          step.detail.empty() ? "" : " (" + step.detail + ")"),
              way_to_gpu()};
    }
    const std::string message = step.verdict == observe::Verdict::Failed
                                    ? fmt::format("Python failed while {}: {}", step.name, step.detail)
                                    : fmt::format("while {}, {}", step.name, step.detail);
    return {code_of(step), Severity::Error, message, fix_for(step)};
  }

  /// Checks that went wrong alike, and have one fix, are one problem.
  Problems of_checks() const {
    Problems problems;
    Strings told;
    for (const auto& check : test_.checks) {
      if (check.verdict == observe::Verdict::Right || check.verdict == observe::Verdict::NotRun ||
          contains(told, check.name))
        continue;
      Strings alike;
      for (const auto& other : test_.checks) {
        const bool has_same_cause = check.verdict == observe::Verdict::Wrong || other.detail == check.detail;
        if (other.verdict == check.verdict && has_same_cause && fixing_group(other) == fixing_group(check))
          alike.push_back(other.name);
      }
      told.insert(told.end(), alike.begin(), alike.end());
      problems.push_back({code_of(check), Severity::Error,
                          message_of(check, alike.size() > 8 ? join_some(alike, 8) : join(alike, ", ")),
                          fix_for(check)});
    }
    return problems;
  }

 private:
  static Code code_of(const observe::TestStep& step) {
    if (step.verdict == observe::Verdict::Wrong) return "probe-wrong-result";
    if (step.verdict == observe::Verdict::Hung) return "probe-timeout";
    return step.verdict == observe::Verdict::Crashed ? Code("probe-crashed") : Code("probe-failed");
  }

  static std::string message_of(const observe::TestStep& check, const std::string& names) {
    if (check.verdict == observe::Verdict::Wrong) return fmt::format("the GPU's result is not the CPU's in {}", names);
    if (check.verdict == observe::Verdict::Failed) return fmt::format("{} failed: {}", names, check.detail);
    return fmt::format("{} {}: {}", names, check.verdict == observe::Verdict::Hung ? "hung" : "crashed", check.detail);
  }

  std::string fixing_group(const observe::TestStep& step) const {
    return contains(test_.groups, step.group) || step.group == "fast" ? "" : step.group;
  }

  Fix way_to_adapt(const std::string& group) const {
    return way_to_change(seen_, "+" + group, "to do that work on the CPU");
  }

  Fix way_to_report() const {
    return to_do({.operation = Operation::Doctor, .environment = root_, .reports = true},
                 "fix any error above; if there is none, report a bug with");
  }

  Fix fix_for(const observe::TestStep& step) const {
    if (has_text(step.detail, "WinError 4551")) return turn_off_smart_app_control();
    const std::string group = fixing_group(step);
    if (step.verdict == observe::Verdict::Hung) {
      const Request again{.operation = Operation::Doctor,
                          .environment = root_,
                          .self_test_seconds = static_cast<int>(2 * limit_.count())};
      const Fix wait = to_do(again, "a first compile can be slow, so allow more time");
      return group.empty() ? wait : wait.or_else(way_to_adapt(group));
    }
    if (!group.empty()) return way_to_adapt(group);
    if (step.group == "fast" && contains(test_.groups, "fast"))
      return way_to_change(seen_, "-fast", "to use torch's own way");
    if (step.verdict != observe::Verdict::Wrong) return way_to_report();
    return to_run({"zludapack", "detect"}, "use rocBLAS kernels made for this GPU and this HIP SDK; to see both")
        .or_else(way_to_report());
  }

  Fix way_to_gpu() const {
    if (!test_.hook_ran)
      return to_install(root_, {}, "the hook did not load ZLUDA, so fix any error above, and then run");
    for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
      if (seen_.machine.variable(name))
        return fmt::format("remove {} from your environment variables: it can hide every GPU", name);
    }
    return to_run({"zludapack", "detect"}, "ZLUDA is loaded, so see whether the HIP SDK sees your card")
        .then(install_driver())
        .or_else(way_to_report());
  }

  const observe::SelfTest& test_;
  const observe::Observation& seen_;
  const Path& root_;
  std::chrono::seconds limit_;
};

}  // namespace

Problems assess_self_test(const observe::SelfTest& test, const observe::Observation& seen, std::chrono::seconds limit) {
  if (!seen.machine.is_windows)
    return {{"not-checked", Severity::Info, "the self-test needs the card, and runs only on Windows",
             "run it on the PC itself"}};
  if (const auto& failure = test.failure) {
    return {{failure->code() == "smart-app-control" ? failure->code() : Code("probe-failed"), Severity::Error,
             failure->what(), failure->fix()}};
  }
  const SelfTestJudge judge(test, seen, limit);
  Problems problems = judge.of_checks();
  if (test.failed_start) problems.push_back(judge.of_start(*test.failed_start));
  if (problems.empty()) {
    problems.push_back(
        {"probe-passed", Severity::Info,
         fmt::format("torch computed all {} correctly on {}", count_of(test.checks.size(), "check"), test.card)});
  }
  for (const auto& [work, gain] : test.gains) {
    // Less than that is within the noise of half a second's timing.
    if (gain >= 90) continue;
    problems.push_back({"fast-loses", Severity::Info,
                        fmt::format("on this card, {} has only {}% of its speed with the group fast", work, gain),
                        way_to_change(seen, "-fast", "to see whether your app is quicker without it")});
  }
  return problems;
}

}  // namespace zludapack::assess
