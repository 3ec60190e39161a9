#include "cli/install_report.hpp"

namespace zludapack {

Reply run_repair(const Options& options, Reporter& reporter) {
  Workspace workspace = workspace_of(options, reporter);
  const ChangeResult result = repair(workspace);
  Reply reply = describe_change(result, workspace.env(), options);
  if (options.dry_run) return reply;
  reply.say("{}.", result.plan.empty() ? "There was nothing that zludapack can repair"
                                       : "Repaired " + result.after.value().build.label());
  // NVIDIA's files are not ours to bring back.
  for (const auto& finding : read_status(workspace.env(), Depth::Quick).findings) {
    if (finding.severity == Severity::Error)
      reporter.warn(fmt::format("{}; to mend that: {}", finding.message, finding.fix));
  }
  return reply;
}

}  // namespace zludapack
