#include "cli/course.hpp"

#include "base/url.hpp"
#include "base/window.hpp"
#include "cli/course_pages.hpp"
#include "cli/dispatch.hpp"
#include "cli/finding_report.hpp"
#include "cli/install_outcome.hpp"
#include "cli/self_test_report.hpp"
#include "cli/status_report.hpp"
#include "cli/wording.hpp"
#include "components/launcher.hpp"
#include "doctor/doctor.hpp"
#include "install/known_apps.hpp"
#include "install/python_choice.hpp"
#include "python/app_python.hpp"
#include "python/venv.hpp"

namespace zludapack {
namespace {

/// A dialog does not scroll.
constexpr size_t kMostChoices = 8;

/// Whoever closes a window has seen that.
Reply nothing_changed(const View& view) {
  return view.is_window() ? Reply() : Reply{.lines = {"Nothing was changed."}};
}

/// An option whose word is a link opens that, and the page stays.
Answer ask(View& view, const Page& page) {
  Answer answer = view.ask(page);
  for (; is_url(answer.word); answer = view.ask(page)) open_on_desktop(answer.word);
  return answer;
}

std::optional<size_t> choose(View& view, const std::string& heading,
                             const std::vector<std::pair<std::string, std::string>>& choices) {
  Page page = choice_page(heading, choices);
  if (!view.is_window()) page.details = {heading};
  const auto number = parse_number(view.ask(page).word);
  return number ? std::optional<size_t>(*number - 1) : std::nullopt;
}

class Course {
 public:
  Course(View& view, Path& folder, const CourseSettings& settings)
      : view_(view), folder_(folder), settings_(settings), catalog_(settings.catalog), request_(settings.request) {}

  Reply run() {
    if (!find_app()) return nothing_changed(view_);
    if (find_interruption(env_)) {
      const Page page{.heading = "An earlier run was cut off here.",
                      .question = "An earlier run was cut off here. Tidy up after it, and go on?",
                      .options = {{"tidy", "Tidy up after it, and go on", "Nothing of yours is lost"}}};
      if (view_.ask(page).word.empty()) return nothing_changed(view_);
      look("Tidying up", [&](Reporter& reporter) { const Workspace tidied(real_disk(), env_, {}, reporter); });
    }
    const State state = load_state(env_.root);
    // A runtime comes installed, but for no PC in particular.
    const bool is_set_up = !state.steps.empty() && (!state.shipped || !state.current()->choices.hip_path.empty());
    return is_set_up && !is_unfinished(env_) ? offer_choices() : set_up();
  }

 private:
  void look(const std::string& heading, const std::function<void(Reporter&)>& work) const {
    view_.carry_out({heading, {}, [&](Reporter& reporter) { return work(reporter), Reply(); }});
  }

  /// Returns false if the user leaves.
  bool find_app() {
    while (true) {
      advise_other_flags_for(settings_.own_flags, {"zludapack", "install", folder_.display(), "--auto"});
      try {
        look("Looking at " + folder_.name(), [&](Reporter&) {
          env_ = choose_environment(folder_, request_, catalog_);
          app_ = recognise_app(catalog_.profiles, env_);
        });
        name_ = app_ ? app_->name() : recall_app(env_).name;
        return true;
      } catch (const SeveralChoices& several) {
        if (!choose_folder(*several.choices)) return false;
      } catch (const PythonUnknown& unknown) {
        std::vector<std::pair<std::string, std::string>> versions;
        for (const auto& version : *unknown.choices)
          versions.emplace_back("Python " + version,
                                version == Profile().python.str() ? "Take this if you do not know" : "");
        const auto chosen =
            choose(view_, fmt::format("Which Python is {} made for? Its README should say.", folder_.name()), versions);
        if (!chosen) return false;
        request_.python = unknown.choices->at(*chosen);
      }
    }
  }

  bool choose_folder(const std::vector<Path>& folders) {
    std::vector<std::pair<std::string, std::string>> choices;
    for (const auto& each : folders) {
      if (choices.size() < kMostChoices) choices.emplace_back(each.name(), each.display());
    }
    if (choices.size() < folders.size()) choices.emplace_back("Another one", "");
    const auto chosen = choose(view_, "Which one do you mean?", choices);
    const auto folder = !chosen ? std::nullopt : *chosen < kMostChoices ? folders[*chosen] : view_.ask_for_folder();
    if (folder) folder_ = absolute(*folder);
    return folder.has_value();
  }

  /// The launcher, or a shipped app's own.
  std::optional<Path> program_to_start() const {
    if (!view_.is_window()) return std::nullopt;
    const State state = load_state(env_.root);
    if (const auto index = read_runtime_index(env_.root, state); index && index->app)
      return env_.root / (index->app->name + ".cmd");
    if (state.steps.empty() || state.current()->find(launcher_path()) == nullptr) return std::nullopt;
    return Roots{env_.root, state.app}.of(launcher_path());
  }

  Page menu_for(const Reply& status) const {
    Page page{.heading = name_ + " is set up.", .details = status.lines, .is_problem = has_error(status.findings)};
    for (const auto& finding : status.findings) {
      if (finding.severity != Severity::Info && page.text.size() < 3) page.text.push_back(as_sentence(finding.message));
    }
    const bool has_new_card = has_code(status.findings, "card-changed");
    if (page.is_problem) page.heading = name_ + " has a problem.";
    if (has_new_card) page.heading = "Your card has changed.";
    if (!page.is_problem && !has_new_card && program_to_start()) page.options.push_back({"start", "Start it"});
    page.options.push_back(
        {"repair", has_new_card ? "Set it up for the new card" : "Repair it, and add what is missing"});
    if (status.json.contains("app")) page.options.push_back({"get", "Get its latest version"});
    if (!has_new_card) page.options.push_back({"test", "Test it on the GPU", "This also prepares the card"});
    if (const auto kept = status.json.at("kept_size").get<uint64_t>(); kept > 0 && !has_new_card)
      page.options.push_back(
          {"free", "Free " + format_size(kept), "Undoing can then no longer bring back the old torch or version"});
    page.options.push_back({"undo", "Undo it all, so that the app is as it was"});
    return page;
  }

  Reply offer_choices() {
    const Reply status =
        view_.carry_out({"Looking at " + name_, {}, [&](Reporter&) {
                           Reply reply = describe_status(env_, catalog_);
                           Findings more = diagnose(env_, catalog_).findings;
                           std::erase_if(more, [&](const Finding& one) {
                             return one.severity == Severity::Info || has_code(reply.findings, one.code);
                           });
                           say_findings(reply, more);
                           reply.findings.insert(reply.findings.end(), more.begin(), more.end());
                           return reply;
                         }});
    const std::string word = view_.ask(menu_for(status)).word;
    request_.upgrade = has_code(status.findings, "card-changed");
    if (word == "start") return start();
    if (word == "repair") return set_up();
    if (word == "test") return warm("all");
    if (word == "get") return run_own("update", "Updating " + name_);
    if (word == "free") return run_own("prune", "Freeing the room");
    if (word != "undo") return nothing_changed(view_);
    // A click can slip, and setting it up again takes long.
    if (view_.is_window() && view_.ask(undo_page(name_, env_.is_made_by_us)).word.empty()) return {};
    const Reply reply = run_own("uninstall", "Undoing it all");
    return reply.error ? reply : after_undoing(view_, settings_, env_.root, reply);
  }

  Reply run_own(const std::string& command, const std::string& heading) const {
    const Strings words{command, env_.root.display()};
    advise_other_flags_for({}, {"zludapack", words[0], words[1]});
    return view_.carry_out({heading, {}, [&](Reporter& reporter) {
                              OutputOptions output = settings_.output;
                              Strings arguments = words;
                              for (const auto& flag : settings_.network.as_flags()) arguments.push_back(flag);
                              return dispatch(arguments, output, reporter);
                            }});
  }

  Reply set_up() {
    InstallResult plan;
    look("Working out what " + name_ + " needs", [&](Reporter&) {
      Reporter silent;
      Workspace workspace(real_disk(), env_, {.dry_run = true}, silent);
      InstallRequest request = request_;
      request.accepts_amd_terms = true;
      plan = install(workspace, request, catalog_, settings_.network.fetcher(silent, true));
    });
    if (plan.resolution.refusal()) return describe_refusal(plan.resolution);
    const auto& installed = plan.seen.installed;
    if (!plan.downloads.empty() || !installed || installed->choices.hip_path.empty() || plan.seen.is_unfinished) {
      require_room(plan.room, "this");
      if (ask(view_, plan_page(plan, name_, view_.is_window())).word.empty()) return nothing_changed(view_);
    }
    if (const auto& sdk = plan.resolution.sdk_to_unpack) {
      request_.accepts_amd_terms = !ask(view_, terms_page(*sdk->release)).word.empty();
      if (!request_.accepts_amd_terms) return nothing_changed(view_);
    }
    Strings steps;
    for (const auto& listed : plan.downloads) steps.push_back(listed.download.label);
    Reply outcome =
        view_.carry_out({"Setting up " + name_, steps, [&](Reporter& reporter) { return install_now(reporter); }});
    return outcome.error || outcome.found_problem ? outcome : offer_first_start(outcome);
  }

  Reply install_now(Reporter& reporter) const {
    Workspace workspace(real_disk(), env_, {}, reporter);
    const InstallResult result = install(workspace, request_, catalog_, settings_.network.fetcher(reporter));
    InstallOutcome outcome = describe_install(result, workspace, catalog_, settings_.output, "uninstall");
    outcome.reply.found_problem = !outcome.can_start;
    return outcome.reply;
  }

  Reply offer_first_start(const Reply& outcome) const {
    const auto program = program_to_start();
    const Answer answer = view_.ask(ready_page(outcome, name_, program.has_value()));
    if (answer.is_ticked && program) make_desktop_shortcut(is_bare_name(name_) ? name_ : "App", *program);
    if (answer.word.empty()) return {};
    if (answer.word == "start") return start();
    Reply reply = warm(app_ ? app_->profile.work : "all");
    return reply.found_problem || !program ? reply : start();
  }

  Reply warm(const std::string& kind) const {
    return view_.carry_out({"Preparing your card", {}, [&](Reporter& reporter) {
                              Reply reply;
                              say_self_test(reply, run_self_test(env_, reporter, {kind}));
                              return reply;
                            }});
  }

  Reply start() const {
    open_on_desktop(program_to_start().value().display());
    return {};
  }

  View& view_;
  Path& folder_;
  const CourseSettings& settings_;
  const Catalog& catalog_;
  InstallRequest request_;
  Environment env_;
  std::optional<App> app_;
  std::string name_;
};

}  // namespace

Reply run_course(View& view, Path& folder, const CourseSettings& settings) {
  return Course(view, folder, settings).run();
}

Reply after_undoing(View& view, const CourseSettings& settings, const Path& environment, Reply so_far) {
  so_far.say("ZLUDA is no longer installed in {}.", environment.display());
  if (std::ranges::any_of(known_apps(), &KnownApp::is_set_up)) return so_far;
  return offer_to_clear(view, settings, "ZLUDA is out of your app. Remove the rest too?", so_far);
}

Reply offer_to_clear(View& view, const CourseSettings& settings, const std::string& heading, Reply so_far) {
  Reporter silent;
  const Cache cache = settings.network.fetcher(silent).cache();
  std::vector<Belonging> belongings;
  view.carry_out({"Looking at what is kept", {}, [&](Reporter&) {
                    belongings = unneeded_belongings(cache, settings.catalog);
                    return Reply();
                  }});
  if (belongings.empty()) return so_far;
  if (view.ask(clearing_page(heading, belongings, so_far.lines)).word.empty()) return {};
  return view.carry_out({"Removing them", {}, [&](Reporter& reporter) {
                           remove_unneeded_belongings(real_disk(), cache, reporter);
                           return Reply{.lines = {"They are removed."}};
                         }});
}

}  // namespace zludapack
