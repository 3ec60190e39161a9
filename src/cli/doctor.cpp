#include "doctor/doctor.hpp"

#include "base/embedded.hpp"
#include "base/user_paths.hpp"
#include "cli/bug_report.hpp"
#include "cli/self_test_report.hpp"

namespace zludapack {
namespace {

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
    flags.toggle("--probe", probes_, "Also run the self-test, which compares the GPU's results with the CPU's");
    flags.toggle("--report", reports_, "Run the self-test, and print the text for a bug report");
    self_test_.declare(flags);
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    try {
      return examine(output, reporter);
    } catch (const Error& error) {
      throw Error(error.fault(), error.code(), hide_user(error.what()), hide_user(in_words(error.remedy())));
    }
  }

 private:
  Reply examine(const OutputOptions& output, Reporter& reporter) const {
    const Environment env = environment_.find();
    Diagnosis diagnosis = diagnose(env, manifest_.catalog());
    const bool tests = probes_ || reports_;
    const SelfTest test = tests ? run_self_test(env, reporter, self_test_.request("all")) : SelfTest();
    Findings& findings = diagnosis.findings;
    findings.insert(findings.end(), test.findings.begin(), test.findings.end());
    std::ranges::stable_sort(findings, {}, &Finding::severity);

    Reply reply;
    reply.say("zludapack {} examined {} ({})", program_version(), hide_user(env.root.display()), env.layout_name());
    if (!diagnosis.facts.empty()) reply.say("Found {}", join(diagnosis.facts, ", "));
    reply.json = {{"findings", findings_json(findings, Audience::Public)},
                  {"problems", problems_json(findings, Audience::Public)}};
    reply.found_problem = has_error(findings);
    if (tests) say_checks(reply, test, output.verbose);
    say_findings(reply, findings, Audience::Public);
    if (!reply.found_problem) reply.say("Found nothing that stops it from starting.");
    if (reports_) {
      reply.lines = bug_report(env, diagnosis, test);
      reply.json["report"] = join(reply.lines, "\n");
    }
    return reply;
  }

  EnvironmentArgument environment_;
  ManifestOption manifest_;
  bool probes_ = false;
  bool reports_ = false;
  SelfTestOptions self_test_;
};

}  // namespace

std::unique_ptr<Subcommand> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace zludapack
