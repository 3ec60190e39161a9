#include "cli/install_report.hpp"

namespace zludapack {
namespace {

class RollbackCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"rollback",
            "Undo the latest install or update",
            {{"Go back to how an app was before the latest install", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override { target_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    Workspace workspace = target_.open(reporter);
    const ChangeResult result = rollback(workspace);
    Reply reply = describe_change(result, workspace, output);
    if (const Replacement* update = result.before.value().update(); update != nullptr && !result.app) {
      const auto& [name, old_version, new_version] = update->packages[0];
      reply.say("{} {} stays, as the kept {} is damaged.", name, new_version, old_version);
      return reply;
    }
    std::string label = result.after ? label_after(*result.after, result.before) : "the environment without ZLUDA";
    if (result.app) label = result.app->name + " " + result.app->new_version;
    if (result.app || !target_.dry_run)
      reply.say("{} to {}.", target_.dry_run ? "It would roll back" : "Rolled back", label);
    return reply;
  }

 private:
  WorkspaceOptions target_;
};

}  // namespace

std::unique_ptr<Subcommand> rollback_command() { return std::make_unique<RollbackCommand>(); }

}  // namespace zludapack
