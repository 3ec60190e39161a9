#include "doctor/probe_findings.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "components/hook.hpp"
#include "install/problems.hpp"

namespace zludapack {
namespace {

Remedy way_to_change(const Environment& env, const std::string& choice, const std::string& purpose) {
  // The variable has the last word, and a wheel's hook has nothing else.
  if (variable("ZLUDAPACK_ADAPT") || find_wheel_hook(env))
    return fmt::format("{}, add {} to the variable ZLUDAPACK_ADAPT", purpose, choice);
  return own_command(env, "install", {"--adapt=" + choice}, purpose + ", run");
}

class SelfTestJudge {
 public:
  SelfTestJudge(const SelfTest& test, const Environment& env, std::chrono::seconds limit)
      : test_(test), env_(env), limit_(limit) {}

  Finding of_start(const ProbeStep& step) const {
    if (step.verdict == Verdict::NoGpu) {
      return {"probe-failed", Severity::Error,
              fmt::format("torch finds no GPU: torch.cuda.is_available() is False{}",
                          step.detail.empty() ? "" : " (" + step.detail + ")"),
              way_to_gpu()};
    }
    const std::string message = step.verdict == Verdict::Failed
                                    ? fmt::format("Python failed while {}: {}", step.name, step.detail)
                                    : fmt::format("while {}, {}", step.name, step.detail);
    return {code_of(step), Severity::Error, message, remedy_for(step)};
  }

  /// Checks that went wrong alike, and have one remedy, are one finding.
  Findings of_checks() const {
    Findings findings;
    Strings told;
    for (const auto& check : test_.checks) {
      if (check.verdict == Verdict::Right || check.verdict == Verdict::NotRun || contains(told, check.name)) continue;
      Strings alike;
      for (const auto& other : test_.checks) {
        const bool has_same_cause = check.verdict == Verdict::Wrong || other.detail == check.detail;
        if (other.verdict == check.verdict && has_same_cause && mending_group(other) == mending_group(check))
          alike.push_back(other.name);
      }
      told.insert(told.end(), alike.begin(), alike.end());
      findings.push_back({code_of(check), Severity::Error,
                          message_of(check, alike.size() > 8 ? join_some(alike, 8) : join(alike, ", ")),
                          remedy_for(check)});
    }
    return findings;
  }

 private:
  static std::string code_of(const ProbeStep& step) {
    if (step.verdict == Verdict::Wrong) return "probe-wrong-result";
    if (step.verdict == Verdict::Hung) return "probe-timeout";
    return step.verdict == Verdict::Crashed ? "probe-crashed" : "probe-failed";
  }

  static std::string message_of(const ProbeStep& check, const std::string& names) {
    if (check.verdict == Verdict::Wrong) return fmt::format("the GPU's result is not the CPU's in {}", names);
    if (check.verdict == Verdict::Failed) return fmt::format("{} failed: {}", names, check.detail);
    return fmt::format("{} {}: {}", names, check.verdict == Verdict::Hung ? "hung" : "crashed", check.detail);
  }

  std::string mending_group(const ProbeStep& step) const {
    return contains(test_.groups, step.group) || step.group == "fast" ? "" : step.group;
  }

  Remedy way_to_adapt(const std::string& group) const {
    return way_to_change(env_, "+" + group, "to do that work on the CPU");
  }

  Remedy way_to_report() const {
    return own_command(env_, "doctor", {"--report"}, "mend any error above; if there is none, report a bug with");
  }

  Remedy remedy_for(const ProbeStep& step) const {
    const std::string group = mending_group(step);
    if (step.verdict == Verdict::Hung) {
      const Strings flags{"--probe", "--probe-timeout", std::to_string(2 * limit_.count())};
      const Remedy wait = own_command(env_, "doctor", flags, "a first compile can be slow, so allow more time");
      return group.empty() ? wait : wait.or_else(way_to_adapt(group));
    }
    if (!group.empty()) return way_to_adapt(group);
    if (step.group == "fast" && contains(test_.groups, "fast"))
      return way_to_change(env_, "-fast", "to use torch's own way");
    if (step.verdict != Verdict::Wrong) return way_to_report();
    return Remedy("use rocBLAS kernels made for this GPU and this HIP SDK; `zludapack detect` names both")
        .or_else(way_to_report());
  }

  Remedy way_to_gpu() const {
    if (!test_.hook_ran)
      return own_command(env_, "install", {}, "the hook did not load ZLUDA, so mend any error above, and then run");
    for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
      if (variable(name)) return fmt::format("remove {} from your environment variables: it can hide every GPU", name);
    }
    return to_run({"zludapack", "detect"}, "ZLUDA is loaded, so see whether the HIP SDK sees your card")
        .then(install_driver())
        .or_else(way_to_report());
  }

  const SelfTest& test_;
  const Environment& env_;
  std::chrono::seconds limit_;
};

}  // namespace

Findings judge_self_test(const SelfTest& test, const Environment& env, std::chrono::seconds limit) {
  const SelfTestJudge judge(test, env, limit);
  Findings findings = judge.of_checks();
  if (test.failed_start) findings.push_back(judge.of_start(*test.failed_start));
  if (findings.empty()) {
    findings.push_back(
        {"probe-passed", Severity::Info,
         fmt::format("torch computed all {} correctly on {}", count_of(test.checks.size(), "check"), test.card)});
  }
  for (const auto& [work, gain] : test.gains) {
    // Less than that is within the noise of half a second's timing.
    if (gain >= 90) continue;
    findings.push_back({"fast-loses", Severity::Info,
                        fmt::format("on this card, {} has only {}% of its speed with the group fast", work, gain),
                        way_to_change(env, "-fast", "to see whether your app is quicker without it")});
  }
  return findings;
}

}  // namespace zludapack
