#include "cli/finding_report.hpp"

#include "base/system.hpp"
#include "base/user_paths.hpp"

namespace zludapack {
namespace {

std::string severity_name(Severity severity) {
  return severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "info";
}

std::string for_audience(std::string text, Audience audience) {
  return audience == Audience::Public ? hide_user(std::move(text)) : text;
}

/// PowerShell takes a quoted program for a text, and does not fill in %USERPROFILE%.
bool needs_cmd(const Action& action, Audience audience) {
  if (action.command.empty() || action.command[0] == "zludapack" || default_shell() == "bash") return false;
  const std::string line = command_line(action.command);
  return shell_word(action.command[0]) != action.command[0] || for_audience(line, audience) != line;
}

/// Each command gets a line of its own, to be pasted whole.
void say_actions(Reply& reply, std::string_view label, const std::vector<Action>& actions, Audience audience) {
  for (const auto& action : actions)
    reply.say("  {}: {}", &action == actions.data() ? label : "then", for_audience(in_words(action), audience));
  if (std::ranges::any_of(actions, [&](const Action& action) { return needs_cmd(action, audience); }))
    reply.say("  Run that in a Command Prompt (cmd), not in PowerShell.");
}

}  // namespace

Json findings_json(const Findings& findings, Audience audience) {
  Json list = Json::array();
  for (const auto& finding : findings) {
    list.push_back({{"code", finding.code},
                    {"severity", severity_name(finding.severity)},
                    {"message", for_audience(finding.message, audience)},
                    {"fix", finding.remedy.empty() ? "nothing" : for_audience(in_words(finding.remedy), audience)}});
    if (!finding.chain.empty()) list.back()["chain"] = for_audience(finding.chain, audience);
  }
  return list;
}

Json problems_json(const Findings& findings, Audience audience) {
  Findings problems = findings;
  std::erase_if(problems, [](const Finding& finding) { return finding.severity == Severity::Info; });
  return findings_json(problems, audience);
}

void say_findings(Reply& reply, const Findings& findings, Audience audience) {
  for (const auto& finding : findings) {
    reply.say("{}[{}]: {}", severity_name(finding.severity), finding.code, for_audience(finding.message, audience));
    if (!finding.chain.empty()) reply.say("  {}", for_audience(finding.chain, audience));
    say_actions(reply, "fix", finding.remedy.steps, audience);
    for (const auto& way : finding.remedy.alternatives) say_actions(reply, "or", way, audience);
  }
}

void warn_of(const Findings& findings, Reporter& reporter) {
  for (const auto& finding : findings) {
    if (finding.severity != Severity::Info) reporter.warn(finding.message, finding.remedy);
  }
}

}  // namespace zludapack
