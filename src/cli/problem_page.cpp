#include "cli/problem_page.hpp"

#include "cli/finding_report.hpp"
#include "cli/wording.hpp"

namespace zludapack {
namespace {

/// The first whose key is a word of the command names its button.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kLabels{{
    {"--force", "Go on, and discard those changes"},
    {"--accept-amd-terms", "Accept AMD's terms, and get the HIP SDK"},
    {"--upgrade", "Set it up for this card"},
    {"--torch", "Put in a torch that fits"},
    {"--rocblas", "Get what this card needs"},
    {"--probe", "Test it again, with more time"},
    {"--download", "Download the lost files"},
    {"pip", "Have pip mend it"},
    {"repair", "Repair it"},
    {"uninstall", "Undo it all"},
    {"rollback", "Undo the last change"},
    {"prune", "Free the room"},
    {"update", "Update it"},
    {"warm", "Prepare the card"},
    {"install", "Mend it"},
}};

/// A flag's value in advice is an example unless it is `auto`, and a word in capitals stands for the user's own.
bool can_be_run(const Action& action) {
  if (action.flags.size() > 1 && action.flags.back() != "auto") return false;
  const Strings command = whole_command(action);
  const auto is_placeholder = [](const std::string& word) { return is_word(word, "") && word != lower(word); };
  return !command.empty() && (command[0] == "zludapack" || Path(command[0]).is_absolute()) &&
         std::ranges::none_of(command, is_placeholder);
}

std::string label_of(const Action& action) {
  const Strings command = can_be_run(action) ? whole_command(action) : Strings();
  for (const auto& [word, label] : kLabels) {
    if (contains(command, word)) return std::string(label);
  }
  return "";
}

void add_way(const std::vector<Action>& way, bool is_alternative, ProblemPage& problem) {
  Strings by_hand;
  std::vector<Action> commands;
  std::string label;
  bool can_go_on = true;
  const auto add_option = [&](std::string text, std::string note, std::vector<Action> actions) {
    const std::string word = std::to_string(problem.ways.size() + 1);
    problem.page.options.push_back({word, std::move(text), std::move(note)});
    problem.ways[word] = std::move(actions);
  };
  for (const auto& action : way) {
    const bool is_typed = !action.command.empty() || !action.flags.empty();
    can_go_on = can_go_on && (!is_typed || can_be_run(action));
    if (!is_typed && action.link.empty()) by_hand.push_back(action.advice);
    if (!is_typed) continue;
    commands.push_back({.command = whole_command(action)});
    if (label.empty()) label = label_of(action);
  }
  // A way that needs typing is left to the details.
  if (!can_go_on) return;
  for (const auto& action : way) {
    if (!action.link.empty()) add_option(trim(as_sentence(action.advice), ".,"), "Opens your browser", {action});
  }
  if (!label.empty()) add_option(label, "", commands);
  if (!by_hand.empty())
    problem.page.text.push_back(as_sentence((is_alternative ? "or " : "") + join(by_hand, ", then ")));
}

}  // namespace

ProblemPage problem_page(const Reply& reply) {
  const auto first = std::ranges::find(reply.findings, Severity::Error, &Finding::severity);
  Finding cause{"problem", Severity::Error, reply.lines.empty() ? "it did not work" : reply.lines.back()};
  if (reply.error) cause = Finding::of(*reply.error);
  if (!reply.error && first != reply.findings.end()) cause = *first;

  ProblemPage problem;
  Page& page = problem.page;
  if (cause.refusal == Fault::Interrupted) {
    page = {.heading = "Stopped.",
            .text = {"What was downloaded or prepared so far is kept."},
            .options = {{"again", "Go on"}}};
    return problem;
  }
  page = {.heading = "Something is in the way.", .text = {as_sentence(cause.message)}, .is_problem = true};
  add_way(cause.remedy.steps, false, problem);
  for (const auto& way : cause.remedy.alternatives)
    add_way(way, page.text.size() > 1 || !page.options.empty(), problem);
  // Enter must not discard anything.
  page.is_first_usual = page.options.empty() || page.options[0].label != kLabels[0].second;
  page.options.push_back({"again", "Try again"});
  page.options.push_back(
      {"report", "Copy a report", "To paste where you ask for help. It has no names of your folders"});
  Reply details;
  say_findings(details, {cause});
  page.details = reply.error ? details.lines : Strings();
  page.details.insert(page.details.end(), reply.lines.begin(), reply.lines.end());
  return problem;
}

}  // namespace zludapack
