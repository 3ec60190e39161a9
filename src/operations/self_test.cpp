// The self-test, and what it decides.

#include <fmt/format.h>

#include <cmath>

#include "catalog/hook_data.hpp"
#include "operations/operations.hpp"

namespace zludapack::operations {
namespace {

/// In hundredths. Nearer to the same speed is within the noise of half a second's timing.
constexpr double kSlower = 90;
constexpr double kQuicker = 110;

/// Nothing if none was measured.
std::optional<double> mean_gain(const observe::SelfTest& test) {
  if (test.gains.empty()) return std::nullopt;
  double product = 1;
  for (const auto& [work, gain] : test.gains) product *= static_cast<double>(gain);
  return std::pow(product, 1.0 / static_cast<double>(test.gains.size()));
}

/// Tries groups on the card, one at a time, and keeps those that help.
class Decider {
 public:
  using Run = std::function<observe::SelfTest(const observe::SelfTestRequest&)>;

  Decider(const observe::Observation& seen, observe::SelfTestRequest request, Run run)
      : seen_(seen), request_(std::move(request)), run_(std::move(run)) {}

  observe::SelfTest test;
  std::string choice;

  void decide() {
    // What only the checks for another kind of work could judge stays as it was.
    for (const auto& word : split(seen_.tested.value_or(observe::SelfTestRecord()).adapt, ',')) {
      if (concerned_by(word).empty()) keep(word);
    }
    // The app may have met that error where no check does.
    const std::string crash = seen_.last_start.value_or(observe::StartFailure()).error;
    for (const auto& word : catalog::remedies_for_error(crash, backend_)) keep(word);

    request_.trial = "default," + choice;
    test = run_(request_);
    if (test.failure || test.failed_start) return;
    mend();
    if (contains(test.groups, request_.timed_group) && is_open(request_.timed_group) &&
        mean_gain(test).value_or(100) < kSlower)
      adopt_unless_worse("-" + request_.timed_group, try_with("-" + request_.timed_group));
    for (const auto& group : catalog::groups_on_trial(backend_)) {
      if (contains(test.groups, group) || !is_open(group) || concerned_by("+" + group).empty()) continue;
      const observe::SelfTest trial = try_with("+" + group, group);
      const bool is_right = std::ranges::none_of(trial.checks, &observe::TestStep::has_failed);
      if (group == request_.timed_group) test.gains = trial.gains;
      if (is_right && mean_gain(trial) >= kQuicker) adopt_unless_worse("+" + group, trial);
    }
  }

 private:
  bool is_open(const std::string& group) const {
    return !catalog::chosen_for(group, assess::users_adapt_choice(seen_));
  }
  void keep(const std::string& word) { choice = catalog::change_adapt_choice(choice, word); }

  /// The checks whose results may change with that word's group.
  Strings concerned_by(const std::string& word) const {
    const std::string group = word.substr(1);
    Strings names;
    for (const auto& check : checks_) {
      if (contains(check.remedies, "+" + group) || contains(check.remedies, "-" + group) ||
          contains(check.times, group))
        names.push_back(check.name);
    }
    return names;
  }

  /// One that has hung would take as long again, so it runs only with a remedy of its own.
  observe::SelfTest try_with(const std::string& word, const std::string& timed_group = "") const {
    observe::SelfTestRequest request = request_;
    request.trial = fmt::format("default,{},{}", choice, word);
    request.timed_group = timed_group;
    request.only = concerned_by(word);
    for (const auto& check : test.checks) {
      if (timed_group.empty() && check.verdict != observe::Verdict::Right && check.verdict != observe::Verdict::Hung)
        request.only->push_back(check.name);
    }
    return run_(request);
  }

  bool was_right(const observe::TestStep& step) const {
    return std::ranges::find(test.checks, step.name, &observe::TestStep::name)->verdict == observe::Verdict::Right;
  }

  void adopt_unless_worse(const std::string& word, const observe::SelfTest& trial) {
    const auto is_worse = [&](const auto& step) { return step.verdict != observe::Verdict::Right && was_right(step); };
    if (trial.failure || trial.failed_start || std::ranges::any_of(trial.checks, is_worse)) return;
    keep(word);
    test.groups = trial.groups;
    for (const auto& step : trial.checks) *std::ranges::find(test.checks, step.name, &observe::TestStep::name) = step;
  }

  void mend() {
    Strings tried;
    for (size_t at = 0; at < test.checks.size(); ++at) {
      const observe::TestStep first = test.checks[at];
      for (const auto& word : assess::remedies_for(first, test.groups, backend_)) {
        if (!test.checks[at].has_failed() || contains(tried, word) || !is_open(word.substr(1))) continue;
        tried.push_back(word);
        const observe::SelfTest trial = try_with(word);
        const auto is_mended = [&](const auto& step) {
          return step.verdict == observe::Verdict::Right && !was_right(step);
        };
        if (std::ranges::any_of(trial.checks, is_mended) ||
            contains(catalog::remedies_for_error(first.detail, backend_), word))
          adopt_unless_worse(word, trial);
      }
    }
  }

  const observe::Observation& seen_;
  observe::SelfTestRequest request_;
  Run run_;
  const std::string backend_ = seen_.installed.value().choices.backend;
  const std::vector<catalog::Check> checks_ = catalog::checks_for(request_.kind);
};

/// A check that this run has left out is as it was.
observe::SelfTestRecord record_of(const SelfTestResult& result, const observe::Observation& seen) {
  const observe::SelfTest& test = result.test;
  observe::SelfTestRecord record{seen.machine.drivers, result.adapt};
  if (test.failed_start) record.failed.push_back(test.failed_start->name);
  for (const auto& check : catalog::checks_for("all")) {
    const auto now = std::ranges::find(test.checks, check.name, &observe::TestStep::name);
    const bool had_failed =
        seen.tested && seen.tested->drivers == record.drivers && contains(seen.tested->failed, check.name);
    if (now != test.checks.end() && now->verdict != observe::Verdict::NotRun ? now->has_failed() : had_failed)
      record.failed.push_back(check.name);
  }
  return record;
}

}  // namespace

SelfTestResult test_card(Disk& disk, const python::Environment& env, observe::SelfTestRequest request, bool decides,
                         const catalog::Catalog& catalog, Reporter& reporter) {
  observe::Observation seen = observe::observe_environment(env, components::load_state(env.root), catalog,
                                                           std::vector<torch::InstalledPackage>());
  seen.machine = observe::observe_machine({}, catalog);
  seen.tested = observe::read_self_test_record(seen);
  seen.last_start = observe::read_last_start(env.root);
  if (request.kind.empty()) request.kind = seen.app ? seen.app->profile.work : "all";
  SelfTestResult result{.kind = request.kind, .adapt = seen.tested ? seen.tested->adapt : ""};
  // Only the hook can apply what it decides.
  decides = decides && seen.machine.is_windows && seen.installed && seen.installed->choices.hook;
  const auto run = [&](const observe::SelfTestRequest& each) {
    return observe::run_self_test(disk, env, each, reporter);
  };
  try {
    if (decides) {
      Decider decider(seen, request, run);
      decider.decide();
      std::tie(result.test, result.adapt) = std::tuple(decider.test, decider.choice);
    } else if (seen.machine.is_windows) {
      result.test = run(request);
    }
  } catch (const Error& error) {
    if (error.fault() != Fault::Interrupted) throw;
    throw error.with_fix("try again, and it goes on from here: what has been compiled is kept");
  }
  result.problems = assess::assess_self_test(result.test, seen, catalog, request.limit);
  const bool has_passed = assess::has_code(result.problems, "probe-passed");
  if (decides && !result.test.failure) {
    // A card that was not reached has said nothing against the earlier decisions.
    if (result.test.failed_start && seen.tested) result.adapt = seen.tested->adapt;
    observe::write_self_test_record(disk, seen, record_of(result, seen));
    if (!result.adapt.empty()) {
      result.problems.push_back(
          {"self-test-decided", assess::Severity::Info,
           fmt::format("on this card, the app runs with {}", join(split(result.adapt, ','), " and "))});
    }
  }
  if (!has_passed) return result;
  observe::KnownApp note = note_on(seen);
  note.warmed_on = seen.machine.drivers;
  try_to([&] { observe::remember_app(disk, note); });
  return result;
}

}  // namespace zludapack::operations
