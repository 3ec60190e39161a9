#include "cli/install_report.hpp"

namespace zludapack {

Reply run_rollback(const Options& options, Reporter& reporter) {
  Workspace workspace = workspace_of(options, reporter);
  const ChangeResult result = rollback(workspace);
  Reply reply = describe_change(result, workspace.env(), options);
  if (!options.dry_run)
    reply.say("Rolled back to {}.",
              result.after ? label_after(*result.after, result.before) : "the environment without ZLUDA");
  return reply;
}

}  // namespace zludapack
