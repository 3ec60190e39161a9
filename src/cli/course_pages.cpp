#include "cli/course_pages.hpp"

#include "cli/download_report.hpp"
#include "cli/finding_report.hpp"
#include "cli/wording.hpp"

namespace zludapack {
namespace {

std::string cost_of(const InstallResult& plan) {
  uint64_t bytes = 0;
  for (const auto& listed : plan.downloads) bytes += listed.to_fetch.value_or(0);
  const bool is_whole =
      std::ranges::all_of(plan.downloads, [](const auto& listed) { return listed.to_fetch.has_value(); });
  Strings parts;
  if (bytes > 0) parts.push_back(fmt::format("{}{}", is_whole ? "" : "more than ", format_size(bytes)));
  if (plan.seen.is_unfinished) parts.emplace_back("the app's own packages");
  const std::string download = parts.empty() ? "" : fmt::format("It downloads {}. ", join(parts, " and "));
  return trim(download + room_in_words(plan.room)) + " You can undo it.";
}

}  // namespace

Page plan_page(const InstallResult& plan, const std::string& app, bool is_window) {
  const auto& card = plan.resolution.card;
  Page page{.heading = fmt::format("Set up {} for your {}?", app, card ? card->name : "AMD card"),
            .text = {trim(cost_of(plan))},
            .question = trim(room_in_words(plan.room) + " Go on?"),
            .options = {{"set", "Set it up"}}};
  if (plan.seen.env.is_planned)
    page.text.push_back(fmt::format("It gets a Python {} of its own. Any Python that it came with stays as it is.",
                                    plan.seen.env.python_version.first(2).str()));
  if (plan.seen.is_unfinished && !plan.seen.env.is_planned)
    page.text.emplace_back("It goes on from where the earlier setup stopped.");
  Reply list;
  say_preview(list, plan, !is_window);
  for (const auto& problem : plan.resolution.problems()) {
    page.text.push_back(as_sentence(problem.message));
    // A tip must not look like something that has to be fixed first.
    if (problem.severity == Severity::Info) {
      page.text.back() += " You can go on all the same.";
      list.say("Note: {}; {}", problem.message, in_words(problem.remedy));
    } else {
      say_findings(list, {problem});
    }
    list.say("");
    for (const auto& action : problem.remedy.steps) {
      if (!action.link.empty())
        page.options.push_back({action.link, trim(as_sentence(action.advice), "."), "Opens your browser"});
    }
  }
  page.details = list.lines;
  return page;
}

Page terms_page(const SdkRelease& release) {
  return {.heading = "Do you accept AMD's terms?",
          .text = {"ZLUDA needs AMD's HIP SDK, which is AMD's software. It is unpacked for you alone, and your display "
                   "driver stays as it is."},
          .details = {"The HIP SDK is AMD's software, under AMD's terms:", "  " + release.terms},
          .question = "Do you accept them?",
          .options = {{"accept", "I accept AMD's terms"}, {release.terms, "Read them first", "Opens your browser"}},
          .is_first_usual = false};
}

Page ready_page(const Reply& outcome, const std::string& app, bool can_start) {
  Page page{.heading = app + " is ready.",
            .details = outcome.lines,
            .question = "Prepare and test the card now? It spares the app's first run up to 30 minutes.",
            .options = {{"warm", can_start ? "Prepare the card, then start it" : "Prepare the card",
                         "The first time takes some minutes"}}};
  for (const auto& finding : outcome.findings) {
    if (finding.severity != Severity::Warning) continue;
    page.text.push_back(as_sentence(finding.message));
    if (finding.code == "launcher-taken") page.text.back() += " It stays as it is.";
  }
  if (!can_start) {
    page.text.emplace_back("Start it as you always do.");
    return page;
  }
  page.options.push_back({"start", "Start it now", "Its first picture or answer can then take 30 minutes"});
  page.tick_box = "Put a shortcut on the desktop";
  return page;
}

Page undo_page(const std::string& app, bool keeps_venv) {
  Page page{.heading = "Take ZLUDA out of " + app + "?",
            .text = {"Your models, pictures and settings stay."},
            .options = {{"undo", "Take it out"}},
            .is_first_usual = false};
  if (keeps_venv) page.text.emplace_back("The venv that zludapack made stays too, with the app's packages.");
  return page;
}

Page clearing_page(const std::string& heading, const std::vector<Belonging>& belongings, const Strings& so_far) {
  Page page{.heading = heading, .details = so_far, .is_first_usual = false};
  uint64_t total = 0;
  for (const auto& each : belongings) {
    page.details.push_back(fmt::format("  {:>9}  {}{}", format_size(each.size), each.name,
                                       each.users.empty() ? "" : ", for " + join_some(each.users)));
    total += each.size;
  }
  page.text = {fmt::format(
      "zludapack keeps {} of downloads and other things that none of the apps that it knows needs "
      "to run. Setting up another app would download them again. If you have moved an app, drop it on zludapack first.",
      format_size(total))};
  page.question = page.text[0] + " Remove them?";
  page.options = {{"remove", "Remove them", "Frees " + format_size(total)}};
  return page;
}

Page choice_page(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& choices) {
  Page page{.heading = heading, .is_first_usual = false};
  for (const auto& [label, note] : choices)
    page.options.push_back({std::to_string(page.options.size() + 1), label, note});
  return page;
}

}  // namespace zludapack
