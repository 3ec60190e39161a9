#include "apps/app.hpp"
#include "catalog/checks.hpp"
#include "cli/self_test_report.hpp"

namespace zludapack {
namespace {

class WarmCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"warm",
            "Have ZLUDA compile what an app will use, on all cores, and check each result",
            {{"Spare an app the long wait of its first run", R"(C:\ComfyUI)"},
             {"Prepare only what a chat model needs", R"(C:\chat\venv --for text)"}}};
  }

  void declare(Flags& flags) override {
    environment_.declare(flags);
    flags.choice("--for", kind_, kinds_of_work(), "The kind of app (default: that of a known app, else all)");
    self_test_.declare(flags);
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const Environment env = environment_.find();
    const auto app = recognise_app(manifest_.catalog().profiles, env);
    const std::string kind = kind_.value_or(app ? app->profile.work : "all");
    SelfTest test;
    try {
      test = run_self_test(env, reporter, self_test_.request(kind));
    } catch (const Error& error) {
      if (error.fault() != Fault::Interrupted) throw;
      throw error.with_remedy("run it again, and it goes on from here: ZLUDA keeps what it has compiled");
    }
    if (test.checks.empty() && !has_error(test.findings))
      test.findings = {
          {"not-checked", Severity::Error, "warm needs the card, and runs only on Windows", "run it on the PC itself"}};
    Reply reply{.json = {{"environment", env.root.display()},
                         {"for", kind},
                         {"findings", findings_json(test.findings)},
                         {"problems", problems_json(test.findings)}}};
    say_self_test(reply, test);
    return reply;
  }

 private:
  EnvironmentArgument environment_;
  MaybeText kind_;
  SelfTestOptions self_test_;
  ManifestOption manifest_;
};

}  // namespace

std::unique_ptr<Subcommand> warm_command() { return std::make_unique<WarmCommand>(); }

}  // namespace zludapack
