#include "cli/install_report.hpp"

namespace zludapack {

Reply run_repair(const Options& options, Reporter& reporter) {
  Workspace workspace = workspace_of(options, reporter);
  const ChangeResult result = repair(workspace);
  Reply reply = describe_change(result, workspace.env(), options);
  if (options.dry_run) return reply;
  // NVIDIA's files are not ours to bring back.
  const Findings findings = read_status(workspace.env(), Depth::Quick).findings;
  for (const auto& finding : findings) {
    if (finding.severity == Severity::Error) warn_of(finding, reporter);
  }
  if (!result.plan.empty()) {
    reply.say("Repaired {}.", result.after.value().build.label());
  } else {
    reply.say("{}.", has_error(findings) ? "There was nothing that zludapack can repair" : "Nothing needed repair");
  }
  return reply;
}

}  // namespace zludapack
