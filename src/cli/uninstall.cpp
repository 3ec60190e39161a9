#include "cli/install_report.hpp"

namespace zludapack {

Reply run_uninstall(const Options& options, Reporter& reporter) {
  Workspace workspace = workspace_of(options, reporter);
  const ChangeResult result = uninstall(workspace);
  Reply reply = describe_change(result, workspace.env(), options);
  if (!result.before) {
    reply.say("Nothing is installed in {}.", workspace.env().root.display());
  } else if (!options.dry_run) {
    reply.say("Uninstalled {}.", result.before->build.label());
  }
  return reply;
}

}  // namespace zludapack
