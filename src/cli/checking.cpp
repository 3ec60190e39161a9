// The commands `status`, `doctor` and `warm`.
#include "catalog/hook_data.hpp"
#include "cli/command.hpp"
#include "util/embedded.hpp"

namespace zludapack::cli {
namespace {

struct SelfTestOptions {
  std::optional<int> jobs, seconds;

  void declare(Flags& flags) {
    flags.number("--jobs N", jobs, 1, 64, "Pythons to run at once (default: by the cores and the free memory)");
    flags.number("--probe-timeout SECONDS", seconds, 1, 86400, "How long each check may take (default: 2700)");
  }

  observe::SelfTestRequest request(const std::string& kind) const {
    return {kind, jobs, seconds ? std::chrono::seconds(*seconds) : observe::kSelfTestLimit};
  }
};

Json self_test_json(const observe::SelfTest& test) {
  Json json = {{"card", test.card.empty() ? Json() : Json(test.card)},
               {"memory", or_null(test.memory)},
               {"gflops", or_null(test.gflops)},
               {"groups", test.groups},
               {"jobs", test.jobs},
               {"gains", Json::object()},
               {"checks", Json::array()}};
  for (const auto& [work, gain] : test.gains) json["gains"][work] = static_cast<double>(gain) / 100;
  for (const auto& check : test.checks)
    json["checks"].push_back(
        {{"name", check.name}, {"result", observe::verdict_name(check.verdict)}, {"detail", hide_user(check.detail)}});
  return json;
}

class StatusCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"status",
            "Show what is installed, and whether every file still matches",
            {{"Check what is installed in an app", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override {
    environment_.declare(flags);
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& /*reporter*/) const override {
    const operations::Examination found =
        operations::examine(environment_.find(), manifest_.catalog(), observe::Depth::Full);
    const observe::Observation& seen = found.seen;
    const assess::Problems of_install = assess::problems_of_install(found.problems);
    assess::Problems problems = of_install;
    std::ranges::copy_if(found.problems, std::back_inserter(problems), [&](const assess::Problem& each) {
      return each.severity != assess::Severity::Info && !assess::has_code(of_install, each.code);
    });
    Reply reply{.json = {{"environment", seen.env.root.display()},
                         {"layout", seen.env.layout_name()},
                         {"torch", seen.torch ? Json(seen.torch->build.version) : Json()},
                         {"installed", installed_json(found.state.current())},
                         {"steps", found.state.steps.size()},
                         {"kept_size", found.kept.size},
                         {"tested", seen.tested ? Json(seen.tested->adapt) : Json()},
                         {"findings", findings_json(of_install)},
                         {"problems", problems_json(problems)}},
                .lines = report::describe_status(found),
                .found_problem = assess::has_error(of_install)};
    if (const auto& app = seen.payload.app)
      reply.json.update({{"app", app_json(*app)}, {"variant", app->variant.name}});
    reply.lines.add(report::describe_problems(problems));
    return reply;
  }

 private:
  EnvironmentArgument environment_;
  ManifestOption manifest_;
};

class DoctorCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"doctor",
            "Find out why an environment will not start, and the fix",
            {{"Find out why an app will not start", R"(C:\ComfyUI)"},
             {"Also test whether the GPU gives right answers", R"(C:\ComfyUI --probe)"},
             {"Get the text for a bug report", R"(C:\ComfyUI --report)"}}};
  }

  void declare(Flags& flags) override {
    environment_.declare(flags);
    flags.toggle("--probe", runs_self_test_, "Also run the start check, and the self-test of the GPU's results");
    flags.toggle("--no-start-check", skips_start_check_, "Do not check that the app's imports load");
    flags.toggle("--report", reports_, "Run the self-test, and print the text for a bug report");
    self_test_.declare(flags);
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    try {
      return diagnose(output, reporter);
    } catch (const Error& error) {
      throw Error(error.fault(), error.code(), hide_user(error.what()), hide_user(report::in_words(error.fix())));
    }
  }

 private:
  Reply diagnose(const OutputOptions& output, Reporter& reporter) const {
    const python::Environment env = environment_.find();
    const catalog::Catalog catalog = manifest_.catalog();
    const operations::Examination found = operations::examine(env, catalog);
    const bool tests = runs_self_test_ || reports_;
    const operations::SelfTestResult tested =
        tests ? operations::test_card(real_disk(), env, self_test_.request("all"), false, catalog, reporter)
              : operations::SelfTestResult();
    const auto limit = self_test_.seconds ? std::chrono::seconds(*self_test_.seconds) : observe::kStartCheckLimit;
    const operations::StartResult start =
        tests && !skips_start_check_ ? operations::check_start(real_disk(), found.seen, catalog, reporter, limit)
                                     : operations::StartResult();
    assess::Problems problems = found.problems;
    if (start.verdict != observe::StartCheck::Verdict::NotRun)
      std::erase_if(problems, [](const assess::Problem& earlier) { return earlier.code == "app-cannot-start"; });
    if (!tested.test.checks.empty())
      std::erase_if(problems, [](const assess::Problem& earlier) { return earlier.code == "self-test-failed"; });
    problems.insert(problems.end(), tested.problems.begin(), tested.problems.end());
    problems.insert(problems.end(), start.problems.begin(), start.problems.end());
    problems = assess::root_causes(problems);

    Reply reply{.json = {{"findings", findings_json(problems, report::Audience::Public)},
                         {"problems", problems_json(problems, report::Audience::Public)}},
                .found_problem = assess::has_error(problems)};
    if (tests) reply.json.update({{"probe", self_test_json(tested.test)}, {"start_check", start_check_json(start)}});
    if (reports_) {
      reply.lines = report::bug_report(found.seen, problems, tested.test);
      reply.json["report"] = join(reply.lines, "\n");
      return reply;
    }
    reply.lines.say("zludapack {} examined {} ({})", program_version(), hide_user(env.root.display()),
                    env.layout_name());
    reply.lines.add(report::describe_versions(found.seen));
    reply.lines.add(report::describe_self_test(tested.test, output.verbose));
    reply.lines.add(report::describe_problems(problems, report::Audience::Public));
    if (start.has_passed()) reply.lines.say("All that the app imports at its start has loaded.");
    if (!reply.found_problem) reply.lines.say("Found nothing that stops it from starting.");
    return reply;
  }

  EnvironmentArgument environment_;
  ManifestOption manifest_;
  bool runs_self_test_ = false;
  bool reports_ = false;
  bool skips_start_check_ = false;
  SelfTestOptions self_test_;
};

class WarmCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"warm",
            "Prepare and test the card, and adapt torch to what the test finds",
            {{"Spare an app the long wait of its first run", R"(C:\ComfyUI)"},
             {"Prepare only what a chat model needs", R"(C:\chat\venv --for text)"}}};
  }

  void declare(Flags& flags) override {
    environment_.declare(flags);
    flags.choice("--for", kind_, catalog::kinds_of_work(), "The kind of app (default: that of a known app, else all)");
    self_test_.declare(flags);
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const python::Environment env = environment_.find();
    auto [kind, test, problems, adapt] = operations::test_card(real_disk(), env, self_test_.request(kind_.value_or("")),
                                                               true, manifest_.catalog(), reporter);
    // To `doctor` that is only one thing less to look at.
    if (problems[0].code == "not-checked") problems[0].severity = assess::Severity::Error;
    Reply reply{.json = {{"environment", env.root.display()},
                         {"for", kind},
                         {"adapt", adapt},
                         {"findings", findings_json(problems)},
                         {"problems", problems_json(problems)},
                         {"probe", self_test_json(test)}},
                .lines = report::describe_self_test(test),
                .found_problem = assess::has_error(problems)};
    reply.lines.add(report::describe_problems(problems));
    return reply;
  }

 private:
  EnvironmentArgument environment_;
  MaybeText kind_;
  SelfTestOptions self_test_;
  ManifestOption manifest_;
};

}  // namespace

std::unique_ptr<Subcommand> status_command() { return std::make_unique<StatusCommand>(); }
std::unique_ptr<Subcommand> doctor_command() { return std::make_unique<DoctorCommand>(); }
std::unique_ptr<Subcommand> warm_command() { return std::make_unique<WarmCommand>(); }

}  // namespace zludapack::cli
