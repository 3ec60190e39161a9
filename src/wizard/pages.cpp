#include "wizard/wizard.hpp"

namespace zludapack::wizard {
namespace {

std::string cost_of(const operations::InstallResult& result) {
  uint64_t bytes = 0;
  for (const auto& listed : result.downloads) bytes += listed.to_fetch.value_or(0);
  const bool is_whole =
      std::ranges::all_of(result.downloads, [](const auto& listed) { return listed.to_fetch && !listed.is_at_least; });
  const std::string download =
      bytes == 0 ? "" : fmt::format("It downloads {}{}. ", is_whole ? "" : "more than ", format_size(bytes));
  return trim(trim(download + report::space_in_words(result.space)) + " You can undo it. " +
              report::unpinned_in_words(result));
}

std::string label_of(const Request& request) {
  const InstallRequest& install = request.install;
  if (request.force && request.operation == Operation::Update) return "Go on, and set those changes aside";
  if (request.force) return "Go on, and save those changes elsewhere";
  if (request.downloads) return "Download the lost files";
  if (!install.unhide.empty()) return "Let the app use " + join(install.unhide, " and ");
  if (install.build.release) return "Change to ZLUDA " + *install.build.release;
  if (request.self_test_seconds) return "Test it again, with more time";
  if (install.upgrade) return "Set it up for this card";
  if (install.torch && !install.is_auto) return "Put in a PyTorch that fits";
  if (install.sdk && !install.is_auto) return "Get the HIP SDK";
  if (install.rocblas_auto && !install.is_auto) return "Get what this card needs";
  constexpr std::array kLabels{
      "Fix it",           "Repair it", "Undo the last change", "Undo it all", "Delete the damaged backup", "Update it",
      "Prepare the card", "Look again"};
  return kLabels.at(static_cast<size_t>(request.operation));
}

/// A program that is not named by its path may not be there, and the page has a button of its own for a report.
bool needs_terminal(const FixStep& step) {
  return !step.options.empty() || step.repeats_by_force || (step.request && step.request->reports) ||
         (!step.command.empty() && !Path(step.command[0]).is_absolute());
}

/// A way that needs a terminal is left to the details.
void add_way(const std::vector<FixStep>& way, Page& page) {
  if (std::ranges::any_of(way, needs_terminal)) return;
  const bool is_alternative = page.text.size() > 1 || !page.options.empty();
  Strings by_hand;
  Option button;
  for (const auto& step : way) {
    if (!step.link.empty()) {
      page.options.push_back({std::to_string(page.options.size() + 1),
                              trim(report::as_sentence(step.text), ".,"),
                              "Opens your browser",
                              {step}});
    } else if (step.request || !step.command.empty()) {
      if (button.steps.empty())
        button.label = !step.button.empty() ? step.button : step.request ? label_of(*step.request) : "Have pip fix it";
      button.steps.push_back(step);
    } else {
      by_hand.push_back(step.text);
    }
  }
  button.word = std::to_string(page.options.size() + 1);
  if (!button.steps.empty()) page.options.push_back(button);
  if (!by_hand.empty())
    page.text.push_back(report::as_sentence((is_alternative ? "or " : "") + join(by_hand, ", then ")));
}

Option command_window() {
  return {"window", "Open a command window for it", "There, python and pip are the app's own"};
}

/// Enter must not give anything up.
bool gives_something_up(const FixStep& step) {
  return step.request && (step.request->force || step.request->operation == Operation::Prune ||
                          step.request->operation == Operation::Uninstall);
}

}  // namespace

Page plan_page(const operations::InstallResult& result, const operations::InstallResult* other, const std::string& app,
               bool is_window) {
  const auto& card = result.assessment.plan.card;
  Page page{.heading = fmt::format("Set up {} for your {}?", app, card ? card->name : "AMD card"),
            .text = {trim(cost_of(result))},
            .question = trim(report::space_in_words(result.space) + " Go on?"),
            .options = {{"set", "Set it up"}}};
  const assess::InstallPlan& plan = result.assessment.plan;
  const std::string runs_on =
      fmt::format("It will run on {}{}.", plan.torches->runner,
                  other != nullptr && plan.is_recommended ? ", which is recommended for your card" : "");
  page.text.push_back(runs_on);
  if (other != nullptr) {
    page.options.push_back(
        {"other", fmt::format("Use {} instead", other->assessment.plan.torches->runner), "Shows that plan first"});
    page.question.clear();
  }
  if (result.seen.env.is_planned)
    page.text.push_back(fmt::format("It gets a Python {} of its own. Any Python that it came with stays as it is.",
                                    result.seen.env.python_version.first(2).str()));
  if (result.seen.is_unfinished && !result.seen.env.is_planned)
    page.text.emplace_back("It goes on from where the earlier setup stopped.");
  report::Lines list = report::describe_plan(result, !is_window);
  if (other != nullptr) list.push_back(trim(runs_on + " " + report::space_in_words(result.space)));
  for (const auto& problem : result.assessment.problems) {
    // What the hook sees to by itself needs no decision.
    if (problem.code == "package-hidden" || problem.code == "start-unknown" || problem.code == "native-rocm-available")
      continue;
    page.text.push_back(report::as_sentence(problem.message));
    // A tip must not look like something that has to be fixed first.
    if (problem.severity == assess::Severity::Info) {
      page.text.back() += " You can go on all the same.";
      list.say("Note: {}; {}", problem.message, report::in_words(problem.fix));
    } else {
      list.add(report::describe_problems({problem}));
    }
    list.say("");
    for (const auto& step : problem.fix.steps) {
      if (!step.link.empty())
        page.options.push_back(
            {"link" + step.link, trim(report::as_sentence(step.text), "."), "Opens your browser", {step}});
    }
  }
  page.details = list;
  return page;
}

Page fix_page(const operations::InstallResult& result, const Request& request) {
  const std::string label = label_of(request);
  return {.heading = label + "?",
          .text = {trim(cost_of(result))},
          .details = report::describe_plan(result, false),
          .question = trim(report::space_in_words(result.space) + " Go on?"),
          .options = {{"set", label}}};
}

Page start_page(const std::string& app, const Strings& candidates) {
  std::vector<std::pair<std::string, std::string>> choices;
  choices.reserve(candidates.size() + 1);
  for (const auto& candidate : candidates) choices.emplace_back(candidate, "");
  choices.emplace_back("None of these, or I do not know", "");
  Page page = choice_page(fmt::format("What starts {}? Its README should say.", app), choices);
  page.text = {"You can change this later."};
  page.details = {page.heading};
  return page;
}

Page terms_page(const catalog::SdkRelease& release) {
  return {.heading = "Do you accept AMD's terms?",
          .text = {"ZLUDA needs AMD's HIP SDK, which is AMD's software. It is unpacked for you alone, and your display "
                   "driver stays as it is."},
          .details = {"The HIP SDK is AMD's software, under AMD's terms:", "  " + release.terms},
          .question = "Do you accept them?",
          .options = {{"accept", "I accept AMD's terms"},
                      {"read", "Read them first", "Opens your browser", {{.link = release.terms}}}},
          .is_first_usual = false};
}

Page ready_page(const operations::InstallResult& result, const std::string& app, bool can_start) {
  const bool compiles_kernels = result.assessment.plan.needs_build;
  const bool knows_start = can_start && !assess::has_code(result.problems, "start-unknown");
  Page page{.heading = app + (result.start.has_passed() ? " is ready." : " is installed."),
            .details = report::describe_change(result.change.value(), false, false),
            .question = fmt::format("Prepare and test the card now?{}",
                                    compiles_kernels ? " It spares the app's first run up to 30 minutes." : ""),
            .options = {{"warm", knows_start ? "Prepare the card, then start it" : "Prepare the card",
                         "The first time takes some minutes"}}};
  std::ranges::copy(report::last_words(result, Operation::Uninstall), std::back_inserter(page.details));
  for (const auto& problem : result.problems) {
    if (problem.severity != assess::Severity::Warning) continue;
    page.text.push_back(report::as_sentence(problem.message));
    if (problem.code == "launcher-taken") page.text.back() += " It stays as it is.";
  }
  if (!can_start) {
    if (!result.launcher) page.text.emplace_back("Start it as you always do.");
    return page;
  }
  if (knows_start)
    page.options.push_back(
        {"start", "Start it now", compiles_kernels ? "Its first picture or answer can then take 30 minutes" : ""});
  if (result.seen.env.is_made_by_us) page.options.push_back(command_window());
  page.tick_box = "Put a shortcut on the desktop";
  return page;
}

Page menu_page(const operations::Examination& found, const std::string& app, bool can_start, uint64_t size) {
  assess::Problems problems = assess::root_causes(found.problems);
  std::erase_if(problems, [](const assess::Problem& problem) { return problem.severity == assess::Severity::Info; });
  const bool has_new_card = assess::has_code(problems, "card-changed");
  const bool is_led_by_problem = assess::has_error(problems) || has_new_card;
  Page page{.heading = app + " is set up."};
  if (const auto& shipped = found.seen.payload.app) page.text.push_back("This is version " + shipped->version + ".");
  if (is_led_by_problem)
    page = problem_page(has_new_card ? *std::ranges::find(problems, Code("card-changed"), &assess::Problem::code)
                                     : problems[0]);
  for (const auto& problem : problems) {
    if (page.text.size() < 4 && !contains(page.text, report::as_sentence(problem.message)))
      page.text.push_back(report::as_sentence(problem.message));
  }
  report::Lines details = report::describe_status(found);
  details.add(report::describe_problems(problems));
  page.details = details;

  const bool has_only_crashed = is_led_by_problem && !has_new_card && problems[0].code == "app-crashed";
  if (can_start && (!is_led_by_problem || has_only_crashed || problems[0].code == "self-test-failed"))
    page.options.push_back({"start", has_only_crashed ? "Start it again" : "Start it"});
  if (can_start && found.seen.env.is_made_by_us) page.options.push_back(command_window());
  if (found.seen.start_candidates.size() > 1)
    page.options.push_back({"choose", "Choose what starts it", found.seen.app->script});
  if (!is_led_by_problem) page.text.push_back(fmt::format("Its Python and packages take {}.", format_size(size)));
  for (const auto& way : is_led_by_problem ? std::vector<Fix>() : found.changes_of_backend)
    page.options.push_back({"other", way.steps.at(0).button, "You can change back", way.steps});
  for (const auto& problem : found.problems) {
    if (problem.code != "newer-zluda" || is_led_by_problem) continue;
    page.text.push_back(report::as_sentence(problem.message));
    page.options.push_back(
        {"newer", label_of(*problem.fix.steps.at(0).request), "Its first run is then slow again", problem.fix.steps});
  }
  const bool has_backend = !has_new_card && !found.seen.is_variant();
  if (has_backend) page.options.push_back({"repair", "Run the setup again", "Adds whatever the app lacks"});
  if (found.seen.payload.app) page.options.push_back({"get", "Get its latest version"});
  if (found.earlier_version) page.options.push_back({"back", "Go back to " + found.earlier_version->old_version});
  if (has_backend) page.options.push_back({"test", "Test it on the GPU", "This also prepares the card"});
  if (found.kept.size > 0 && !has_new_card)
    page.options.push_back({"free", "Free " + format_size(found.kept.size), "Deletes what is kept for undoing"});
  page.options.push_back({"undo", found.seen.payload.app ? "Remove it" : "Undo it all, so that the app is as it was"});
  return page;
}

Page problem_page(const assess::Problem& cause) {
  Page page{.heading = std::string(cause.code.heading()) + ".",
            .text = {report::as_sentence(cause.message)},
            .is_problem = true};
  add_way(cause.fix.steps, page);
  for (const auto& way : cause.fix.alternatives) add_way(way, page);
  if (page.text.size() == 1 && page.options.empty() && !cause.fix.empty())
    page.text.emplace_back("The details say what can be done.");
  page.is_first_usual = page.options.empty() || std::ranges::none_of(page.options[0].steps, gives_something_up);
  return page;
}

Page undo_page(const std::string& app, bool has_own_venv) {
  Page page{.heading = "Undo the setup of " + app + "?",
            .text = {"Your models, pictures and settings stay."},
            .options = {{"undo", "Undo it"}},
            .is_first_usual = false};
  if (!has_own_venv) return page;
  page.options[0].note = "The venv that zludapack made stays, with the app's packages";
  page.options.push_back({"remove", "Remove the venv too", "Your own files in it are saved in the app's folder"});
  return page;
}

Page prune_page(const observe::KeptPackages& kept) {
  const std::string text = fmt::format(
      "zludapack keeps {} for undoing. Once that is deleted, it cannot be brought back.", join_some(kept.names));
  return {.heading = fmt::format("Delete {} of old files?", format_size(kept.size)),
          .text = {text},
          .question = text + " Delete it?",
          .options = {{"delete", "Delete them"}},
          .is_first_usual = false};
}

Page clearing_page(const std::string& heading, const std::vector<operations::StoredItem>& items,
                   const Strings& so_far) {
  Page page{.heading = heading, .details = so_far, .is_first_usual = false};
  uint64_t unused = 0;
  uint64_t in_doubt = 0;
  Strings absent_apps;
  for (const auto& item : items) {
    const Strings& apps = item.absent_apps.empty() ? item.users : item.absent_apps;
    page.details.push_back(
        fmt::format("  {:>9}  {}{}", format_size(item.size), item.name,
                    apps.empty() ? "" : (item.absent_apps.empty() ? ", for " : ", perhaps for ") + join_some(apps)));
    (item.absent_apps.empty() ? unused : in_doubt) += item.size;
    if (!item.absent_apps.empty()) absent_apps = item.absent_apps;
  }
  if (unused > 0) {
    page.text.push_back(
        fmt::format("zludapack keeps {} of downloads and other things that no app needs to run. Setting up another app "
                    "would download them again.",
                    format_size(unused)));
    page.options.push_back({"remove", "Remove the downloads", "Frees " + format_size(unused)});
  }
  if (absent_apps.empty()) {
    page.question = join(page.text, " ") + " Remove them?";
    return page;
  }
  page.text.push_back(
      fmt::format("zludapack cannot find {}, which may still need {}. If you have moved it, drop it on zludapack "
                  "first. If it is on another drive, plug that in.",
                  join_some(absent_apps), format_size(in_doubt)));
  page.details.push_back(page.text.back());
  page.options.push_back(
      {"forget", "That app is gone for good: remove it all", "Frees " + format_size(unused + in_doubt)});
  return page;
}

Page choice_page(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& choices) {
  Page page{.heading = heading, .is_first_usual = false};
  for (const auto& [label, note] : choices)
    page.options.push_back({std::to_string(page.options.size() + 1), label, note});
  return page;
}

}  // namespace zludapack::wizard
