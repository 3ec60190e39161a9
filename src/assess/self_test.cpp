#include <fmt/format.h>

#include "assess/backend.hpp"
#include "catalog/hook_data.hpp"

namespace zludapack::assess {
namespace {

Fix way_to_change(const observe::Observation& seen, const std::string& choice, const std::string& purpose) {
  // The variable has the last word, and a wheel's hook has nothing else.
  if (seen.machine.variable("ZLUDAPACK_ADAPT") || seen.wheel_tool)
    return fmt::format("{}, add {} to the variable ZLUDAPACK_ADAPT", purpose, choice);
  return to_install(seen.env.root, {.adapt = choice}, purpose + ", run");
}

Fix next_to_try(const Case& c) {
  return ways_to_other_backends(c).or_else(way_to_other_torch(c)).or_else(c.backend->way_round_failure(c));
}

class SelfTestJudge {
 public:
  SelfTestJudge(const observe::SelfTest& test, const Case& c, std::chrono::seconds limit)
      : test_(test), case_(c), limit_(limit) {}

  Problem of_start(const observe::TestStep& step) const {
    if (step.verdict == observe::Verdict::NoGpu) {
      return {"probe-failed", Severity::Error,
              fmt::format("torch finds no GPU: torch.cuda.is_available() is False{}",
                          step.detail.empty() ? "" : " (" + step.detail + ")"),
              way_to_gpu().or_else(ways_to_other_backends(case_))};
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
      if (!check.has_failed() || contains(told, check.name)) continue;
      Strings alike;
      for (const auto& other : test_.checks) {
        const bool has_same_cause = check.verdict == observe::Verdict::Wrong || other.detail == check.detail;
        if (other.verdict == check.verdict && has_same_cause && remedy_for(other) == remedy_for(check))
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

  /// Empty if there is none that has not been tried.
  std::string remedy_for(const observe::TestStep& step) const {
    const Strings remedies = remedies_for(step, test_.groups, case_.backend->name());
    return remedies.empty() ? "" : remedies[0];
  }

  Fix way_to_report() const {
    return to_do({.operation = Operation::Doctor, .environment = root_, .reports = true},
                 "fix any error above; if there is none, report a bug with");
  }

  Fix fix_for(const observe::TestStep& step) const {
    if (has_text(step.detail, "WinError 4551")) return turn_off_smart_app_control();
    const std::string remedy = remedy_for(step);
    const Fix ways = (remedy.empty() ? Fix() : way_to_change(seen_, remedy, "to do that work in another way"))
                         .or_else(next_to_try(case_));
    if (step.verdict == observe::Verdict::Hung) {
      const Request again{.operation = Operation::Doctor,
                          .environment = root_,
                          .self_test_seconds = static_cast<int>(2 * limit_.count())};
      return to_do(again, "a first compile can be slow, so allow more time").or_else(ways);
    }
    const bool may_be_kernels =
        step.verdict == observe::Verdict::Wrong && remedy.empty() && seen_.installed && seen_.installed->build;
    return (may_be_kernels
                ? to_run({"zludapack", "detect"}, "use rocBLAS kernels made for this GPU and this HIP SDK; to see both")
                : Fix())
        .or_else(ways)
        .or_else(way_to_report());
  }

  Fix way_to_gpu() const {
    if (!test_.hook_ran && !case_.backend->runs_alone(case_))
      return to_install(
          root_, {},
          fmt::format("the hook did not load {}, so fix any error above, and then run", case_.torches().runner));
    for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
      if (seen_.machine.variable(name))
        return fmt::format("remove {} from your environment variables: it can hide every GPU", name);
    }
    return to_run({"zludapack", "detect"}, case_.torches().runner + " is loaded, so see whether your card is listed")
        .then(install_driver())
        .or_else(way_to_report());
  }

  const observe::SelfTest& test_;
  const Case& case_;
  const observe::Observation& seen_ = case_.seen;
  const Path& root_ = case_.env.root;
  std::chrono::seconds limit_;
};

}  // namespace

Strings remedies_for(const observe::TestStep& check, const Strings& groups, const std::string& backend) {
  Strings words = check.remedies;
  std::ranges::copy(catalog::remedies_for_error(check.detail, backend), std::back_inserter(words));
  std::erase_if(words, [&](const std::string& word) {
    return !catalog::has_group(backend, word.substr(1)) || contains(groups, word.substr(1)) == word.starts_with('+');
  });
  return words;
}

std::string users_adapt_choice(const observe::Observation& seen) {
  return (seen.installed ? seen.installed->choices.adapt : "") + "," +
         seen.machine.variable("ZLUDAPACK_ADAPT").value_or("");
}

void check_self_test(Case& c) {
  const auto& record = c.seen.tested;
  const Fix again = to_do({Operation::Warm, c.env.root}, "to test it again, run");
  const auto drivers = record ? std::optional(record->drivers) : c.seen.note.warmed_on;
  if (c.seen.inspection && drivers && *drivers != c.machine.drivers) {
    c.warn("warm-again", "the display driver has changed since the card was prepared and tested", again);
  } else if (record && !record->failed.empty()) {
    c.error("self-test-failed", "the card has failed the self-test in " + join_some(record->failed, 8),
            next_to_try(c).or_else(again));
  }
}

Problems assess_self_test(const observe::SelfTest& test, const observe::Observation& seen,
                          const catalog::Catalog& catalog, std::chrono::seconds limit) {
  if (!seen.machine.is_windows)
    return {{"not-checked", Severity::Info, "the self-test needs the card, and runs only on Windows",
             "run it on the PC itself"}};
  if (const auto& failure = test.failure) {
    return {{failure->code() == "smart-app-control" ? failure->code() : Code("probe-failed"), Severity::Error,
             failure->what(), failure->fix()}};
  }
  const Case c = open_case(nullptr, seen, catalog);
  const SelfTestJudge judge(test, c, limit);
  Problems problems = judge.of_checks();
  if (test.failed_start) problems.push_back(judge.of_start(*test.failed_start));
  if (problems.empty()) {
    problems.push_back(
        {"probe-passed", Severity::Info,
         fmt::format("torch computed all {} correctly on {}", count_of(test.checks.size(), "check"), test.card)});
  }
  for (const auto& [work, gain] : test.gains) {
    // Less than that is within the noise of half a second's timing.
    if (gain >= 90 || !contains(test.groups, "fast")) continue;
    problems.push_back({"fast-loses", Severity::Info,
                        fmt::format("on this card, {} has only {}% of its speed with the group fast", work, gain),
                        way_to_change(seen, "-fast", "to see whether your app is quicker without it")});
  }
  return problems;
}

}  // namespace zludapack::assess
