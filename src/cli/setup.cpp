#include "base/terminal.hpp"
#include "base/user_paths.hpp"
#include "cli/dialogue.hpp"
#include "cli/download_report.hpp"
#include "cli/finishing_options.hpp"
#include "cli/install_outcome.hpp"
#include "cli/self_test_report.hpp"
#include "cli/status_report.hpp"
#include "doctor/doctor.hpp"

namespace zludapack {
namespace {

Reply nothing_changed() { return {.lines = {"Nothing was changed."}}; }

/// One talk about one app. No lock is held while a question waits.
class Talk {
 public:
  Talk(Environment env, InstallRequest request, const Catalog& catalog, const NetworkOptions& network,
       const OutputOptions& output, Reporter& reporter)
      : env_(std::move(env)),
        request_(std::move(request)),
        catalog_(catalog),
        network_(network),
        output_(output),
        reporter_(reporter) {}

  Reply run() {
    if (find_interruption(env_)) {
      if (!ask_whether("An earlier run was cut off here. Tidy up after it, and go on?", true)) return nothing_changed();
      open(false);
    }
    const State state = load_state(env_.root);
    // A runtime comes installed, but for no PC in particular.
    const bool is_set_up = !state.steps.empty() && (!state.shipped || !state.current()->choices.hip_path.empty());
    return is_set_up ? offer_choices() : set_up();
  }

 private:
  Workspace open(bool is_dry_run) const { return {real_disk(), env_, {.dry_run = is_dry_run}, reporter_}; }

  Reply offer_choices() {
    Reply status = describe_status(env_, catalog_);
    Findings more = diagnose(env_, catalog_).findings;
    std::erase_if(more, [&](const Finding& finding) {
      const auto is_it = [&](const Json& shown) { return shown.at("code") == finding.code; };
      return finding.severity == Severity::Info || std::ranges::any_of(status.json.at("problems"), is_it);
    });
    say_findings(status, more);
    status.lines.insert(status.lines.end(), {"", "  r  Repair it, and add what is missing", "  t  Test it on the GPU",
                                             "  u  Undo it all, so that the app is as it was", ""});
    show(status);
    const char choice =
        ask_for_one_of("Type r, t or u, or just press Enter to leave:", {"repair", "test", "undo"}, ' ');
    if (choice == 'r') return set_up();
    if (choice == 't') return test();
    if (choice != 'u') return nothing_changed();
    advise_other_flags_for({}, {"zludapack", "uninstall", env_.root.display()});
    Workspace workspace = open(false);
    Reply reply = describe_change(uninstall(workspace), workspace, output_);
    reply.say("ZLUDA is no longer installed in {}.", env_.root.display());
    return reply;
  }

  InstallResult preview() const {
    Reporter silent;
    Workspace workspace(real_disk(), env_, {.dry_run = true}, silent);
    InstallRequest request = request_;
    request.accepts_amd_terms = true;
    return install(workspace, request, catalog_, network_.fetcher(silent, true));
  }

  Reply set_up() {
    const InstallResult plan = preview();
    if (plan.resolution.refusal()) return describe_refusal(plan.resolution);
    if (!plan.downloads.empty() || !plan.seen.installed || plan.seen.installed->choices.hip_path.empty()) {
      Reply list;
      say_preview(list, plan);
      for (const auto& problem : plan.resolution.problems()) {
        // A tip must not look like something that has to be fixed first.
        if (problem.severity == Severity::Info) {
          list.say("Note: {}; {}", problem.message, in_words(problem.remedy));
        } else {
          say_findings(list, {problem});
        }
        list.say("");
      }
      show(list);
      require_room(plan.room, "this");
      if (!ask_whether(trim(room_in_words(plan.room) + " Go on?"), true)) return nothing_changed();
    }
    if (const auto& sdk = plan.resolution.sdk_to_unpack) {
      show({.lines = {"The HIP SDK is AMD's software, under AMD's terms:", "  " + sdk->release->terms}});
      request_.accepts_amd_terms = ask_whether("Do you accept them?", false);
      if (!request_.accepts_amd_terms) return nothing_changed();
    }
    Reply outcome = install_now();
    if (outcome.error || outcome.found_problem) return outcome;
    reporter_.end_progress();
    show(outcome);
    return ask_whether("Test it on the GPU now? The first test can take 30 minutes.", true) ? test() : Reply();
  }

  Reply install_now() const {
    Workspace workspace = open(false);
    const InstallResult result = install(workspace, request_, catalog_, network_.fetcher(reporter_));
    const InstallOutcome outcome = describe_install(result, workspace, catalog_, output_, "uninstall");
    Reply reply = outcome.reply;
    reply.found_problem = !outcome.can_start;
    return reply;
  }

  Reply test() const {
    Reply reply;
    say_self_test(reply, run_self_test(env_, reporter_));
    return reply;
  }

  Environment env_;
  InstallRequest request_;
  const Catalog& catalog_;
  const NetworkOptions& network_;
  const OutputOptions& output_;
  Reporter& reporter_;
};

std::optional<Path> ask_for_folder() {
  show({.lines = {"zludapack sets up a PyTorch app, such as ComfyUI, for your AMD graphics card."}});
  if (auto picked = pick_folder("Choose your app's folder")) return picked;
  const std::string typed = ask("Drag your app's folder into this window, and press Enter:");
  return typed.empty() ? std::nullopt : std::optional(typed_path(trim(typed, "\"'")));
}

class SetupCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"setup",
            "Set up an app step by step; a double click on zludapack.exe runs this",
            {{"See what an app needs, and answer once", R"(C:\ComfyUI_windows_portable)"}}};
  }

  void declare(Flags& flags) override {
    flags.path("FOLDER", folder_, "Your app's folder (default: ask for it)").called("the folder");
    finishing_.declare_sources(flags);
    manifest_.declare(flags);
    network_.declare(flags);
    for (const Flag& flag : flags.all()) own_flags_.push_back(flag.name);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    if (!has_keyboard() || output.json) {
      const std::string folder = folder_ ? folder_->display() : "FOLDER";
      throw usage_error(fmt::format("setup asks questions, and {}",
                                    output.json ? "--json allows none" : "there is no terminal to answer them on"),
                        to_run({"zludapack", "install", folder, "--auto"}, "to do the same without questions"));
    }
    const Catalog catalog = manifest_.catalog();
    const auto folder = folder_ ? folder_ : ask_for_folder();
    if (!folder) return nothing_changed();
    advise_other_flags_for(own_flags_, {"zludapack", "install", absolute(*folder).display(), "--auto"});
    FinishingOptions finishing = finishing_;
    finishing.is_auto = true;
    return Talk(find_apps_environment(folder, catalog), finishing.added_to({}), catalog, network_, output, reporter)
        .run();
  }

 private:
  std::optional<Path> folder_;
  Strings own_flags_;
  FinishingOptions finishing_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> setup_command() { return std::make_unique<SetupCommand>(); }

}  // namespace zludapack
