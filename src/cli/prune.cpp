#include "cli/install_report.hpp"

namespace zludapack {
namespace {

class PruneCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"prune",
            "Delete the old torches and app versions that were kept for undoing",
            {{"Get back the room that an app's old torch takes", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override { target_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    Workspace workspace = target_.open(reporter);
    const KeptPackages kept = kept_for_undoing(workspace.env(), workspace.state());
    Reply reply = describe_change(prune(workspace), workspace, output);
    reply.json["freed"] = kept.size;
    if (kept.names.empty()) {
      reply.say("Nothing is kept for undoing in {}.", workspace.env().root.display());
    } else {
      reply.say("{} {} ({}).", target_.dry_run ? "Would delete" : "Deleted", join_some(kept.names),
                format_size(kept.size));
    }
    return reply;
  }

 private:
  WorkspaceOptions target_;
};

}  // namespace

std::unique_ptr<Subcommand> prune_command() { return std::make_unique<PruneCommand>(); }

}  // namespace zludapack
