// Whether it is known how the app starts, and why a start has failed.
#include <fmt/format.h>

#include "assess/backend.hpp"
#include "catalog/hook_data.hpp"

namespace zludapack::assess {
namespace {

struct Diagnosis {
  std::string cause;
  Fix fix;
};

std::string absent_module(const std::string& error) {
  constexpr std::string_view kWords = "No module named '";
  const size_t at = error.rfind(kWords);
  if (at == std::string::npos) return "";
  const std::string rest = error.substr(at + kWords.size());
  return rest.substr(0, rest.find('\''));
}

Fix way_round_torch(const Case& c) {
  return (c.seen.torch ? way_to_newer_torch(c) : Fix())
      .or_else(ways_to_other_backends(c))
      .or_else("get an older version of the app");
}

/// A venv of ours does not get a package that the hook would hide in every version.
std::optional<Diagnosis> left_out(const Case& c, const catalog::HidingRule& rule) {
  const auto& seen = c.seen.requirements;
  if (!seen || !seen->installed || seen->inputs.unhidden.contains(rule.package) || !rule.since.empty() ||
      contains(rule.module, '.'))
    return std::nullopt;
  return Diagnosis{fmt::format("it needs {}, which was left out since {}", rule.package, rule.why),
                   c.install({.is_auto = true, .unhide = {rule.package}}, "to give it that package all the same, run")};
}

std::optional<Diagnosis> hidden_package_in(const Case& c, const std::string& error) {
  if (!c.seen.torch || !c.seen.installed) return std::nullopt;
  for (const auto& rule : catalog::package_rules(c.backend->name()).hidden) {
    const auto package = std::ranges::find(c.seen.packages, rule.package, &torch::InstalledPackage::name);
    if (absent_module(error) != rule.module) continue;
    if (package == c.seen.packages.end()) return left_out(c, rule);
    if (contains(c.seen.installed->choices.unhidden, rule.package) ||
        !rule.holds(Version(package->version), Version(c.seen.torch->build.version)))
      continue;
    const std::string cause = fmt::format("it needs {}, which is hidden from it since {}", rule.package, rule.why);
    if (!rule.since.empty()) return Diagnosis{cause, way_round_torch(c)};
    return Diagnosis{cause, c.install({.unhide = {rule.package}}, "to let the app see it, run")};
  }
  return std::nullopt;
}

Fix fix_of(const Case& c, const catalog::KnownError& known) {
  using Action = catalog::KnownError::Action;
  if (!known.package.empty()) return c.seen.torch_tool.run("install", {known.package});
  if (known.action == Action::Hook) return c.install({.hook = true, .adapt = "+packages"});
  if (known.action == Action::NewerTorch) return way_round_torch(c);
  if (known.action == Action::SelfTest) return to_do({Operation::Warm, c.env.root}, "to test the card, run");
  const Fix first = known.link.empty() ? Fix(known.advice) : to_get(known.advice, known.link);
  return first.then(known.then.empty() ? Fix() : known.then)
      .or_else(known.command.empty() ? Fix() : to_run(known.command));
}

Diagnosis diagnose_start(const Case& c, const observe::StartFailure& failure) {
  if (auto hidden = hidden_package_in(c, failure.error)) return *hidden;
  if (const auto known = catalog::known_error_in(failure.error)) return {known->cause, fix_of(c, *known)};
  if (const std::string module = absent_module(failure.error); !module.empty())
    return {"", fmt::format("look in the app's README for how to install {}", module)};
  if (failure.is_plain_exit) return {"", "start it again, and read the last lines in its window"};
  return {"", (c.seen.has_changed_backend ? ways_to_other_backends(c) : Fix())
                  .or_else("look for this error in the app's README and among its issues")
                  .or_else(to_do({.operation = Operation::Doctor, .environment = c.env.root, .reports = true},
                                 "to ask for help, get a report with"))};
}

std::string name_of_app(const observe::Observation& seen) {
  return seen.app ? seen.app->name() : seen.payload.app ? seen.payload.app->title : "the app";
}

Problem problem_of_start(const Case& c, const observe::StartFailure& failure) {
  const auto [cause, fix] = diagnose_start(c, failure);
  return {
      failure.is_of_check ? Code("app-cannot-start") : Code("app-crashed"),
      failure.is_plain_exit ? Severity::Warning : Severity::Error,
      fmt::format("{} {}: {}", name_of_app(c.seen), failure.is_of_check ? "cannot start" : "failed when it last ran",
                  cause.empty() ? failure.error : fmt::format("{} ({})", cause, failure.error)),
      fix, join(failure.places, " > ")};
}

}  // namespace

Fix way_to_program(const Case& c, const std::string& program) {
  const auto known = catalog::known_error_in(fmt::format("the program {} was not found", program));
  return known ? fix_of(c, *known) : fmt::format("get {0}, and put {0}.exe into the app's folder", program);
}

void check_start(Case& c) {
  if (c.seen.last_start) c.problems.push_back(problem_of_start(c, *c.seen.last_start));
  const auto& app = c.seen.app;
  if (!app || !app->script.empty() || app->start_script || !(c.request.is_auto || c.request.python)) return;
  const Strings& candidates = c.seen.start_candidates;
  const std::string advice = "look in its README, and name it, as in";
  Fix fix = c.env.is_planned ? to_install(app->folder, c.request, advice) : c.install({}, advice);
  fix.steps[0].options = {"--start", candidates.empty() ? "app.py" : candidates[0]};
  c.warn("start-unknown",
         candidates.empty() ? fmt::format("zludapack finds no script that starts {}", app->name())
                            : fmt::format("{} may start with any of {}", app->name(), join_some(candidates, 12)),
         fix);
}

Problems assess_start_check(const observe::StartCheck& check, const observe::Observation& seen,
                            const catalog::Catalog& catalog) {
  using Verdict = observe::StartCheck::Verdict;
  Case c = open_case(nullptr, seen, catalog);
  if (check.verdict == Verdict::Failed) return {problem_of_start(c, check.failure)};
  if (check.verdict == Verdict::Unsure) {
    c.warn("start-unchecked",
           fmt::format("the check cannot tell whether {} starts: {}", name_of_app(seen), check.failure.error),
           "start it, and see");
  }
  return std::move(c.problems);
}

}  // namespace zludapack::assess
