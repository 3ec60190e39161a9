#include "cli/command.hpp"

namespace zludapack::cli {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

Json error_json(const Error& error) {
  return {{"code", error.code().name()}, {"message", error.what()}, {"hint", report::in_words(error.fix())}};
}

Json findings_json(const assess::Problems& problems, report::Audience audience) {
  Json list = Json::array();
  for (const auto& problem : problems) {
    list.push_back(
        {{"code", problem.code.name()},
         {"severity", report::severity_name(problem.severity)},
         {"message", report::for_audience(problem.message, audience)},
         {"fix", problem.fix.empty() ? "nothing" : report::for_audience(report::in_words(problem.fix), audience)}});
    if (!problem.chain.empty()) list.back()["chain"] = report::for_audience(problem.chain, audience);
  }
  return list;
}

Json problems_json(assess::Problems problems, report::Audience audience) {
  std::erase_if(problems, [](const assess::Problem& problem) { return problem.severity == assess::Severity::Info; });
  return findings_json(problems, audience);
}

Json installed_json(const components::Step* step) {
  if (step == nullptr) return {};
  const components::Choices& choices = step->choices;
  const auto& build = step->build;
  return {{"backend", choices.backend},
          {"release", build ? Json(build->release) : Json()},
          {"rocm", build ? Json(build->rocm) : Json()},
          {"sha256", build ? or_null(build->sha256) : Json()},
          {"mode", build ? Json(components::mode_name(choices.mode)) : Json()},
          {"hook", choices.hook},
          {"adapt", text_or_null(choices.adapt)},
          {"hip_path", text_or_null(choices.hip_path)},
          {"gpu", components::gpu_json(choices.gpu)},
          {"rocblas", text_or_null(choices.rocblas)},
          {"launcher", step->find(components::launcher_path()) != nullptr},
          {"start", text_or_null(choices.start)},
          {"unhidden", choices.unhidden},
          {"first_hashes", choices.first_hashes}};
}

Json app_json(const bundle::ShippedApp& app) { return {{"name", app.name}, {"version", app.version}}; }

Json start_check_json(const operations::StartResult& result) {
  constexpr std::array kVerdicts{"not-run", "passed", "failed", "unsure"};
  return kVerdicts.at(static_cast<size_t>(result.verdict));
}

Reply reply_to_change(const operations::ChangeResult& result, const operations::Workspace& workspace,
                      const OutputOptions& output) {
  constexpr std::array kActions{"add", "replace", "restore", "remove"};
  const bool is_dry_run = workspace.options().dry_run;
  Reply reply{.json = {{"environment", workspace.env().root.display()},
                       {"dry_run", is_dry_run},
                       {"changed", result.changed},
                       {"installed", installed_json(result.after ? &*result.after : nullptr)},
                       {"changes", Json::array()},
                       {"saved", Json::array()},
                       {"packages", Json::array()}},
              .lines = report::describe_change(result, is_dry_run, output.verbose)};
  for (const auto& [name, from, to] : result.packages)
    reply.json["packages"].push_back({{"name", name}, {"from", text_or_null(from)}, {"to", text_or_null(to)}});
  for (const auto& change : result.changes)
    reply.json["changes"].push_back({{"action", kActions.at(static_cast<size_t>(change.kind))}, {"path", change.path}});
  return reply;
}

}  // namespace zludapack::cli
