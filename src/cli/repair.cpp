#include "catalog/manifest.hpp"
#include "cli/install_report.hpp"
#include "ship/published.hpp"

namespace zludapack {
namespace {

class RepairCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"repair",
            "Put the install back after pip or an antivirus changed it",
            {{"Put ZLUDA back after torch was reinstalled", R"(C:\ComfyUI)"},
             {"Get the lost files of an unpacked app again", R"(C:\paint --download)"}}};
  }

  void declare(Flags& flags) override {
    target_.declare(flags);
    flags.toggle("--download", downloads_, "Get a shipped app's missing and damaged files from its channel")
        .excludes("--dry-run");
    flags.text("--from URL|FILE", from_, "The channel file, for --download").checked(names_a_path, "a path or a URL");
    network_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    Workspace workspace = target_.open(reporter);
    const Catalog catalog = load_catalog(std::nullopt);
    if (downloads_ || from_) return mend(workspace, catalog, output);
    const ChangeResult result = repair(workspace, catalog);
    Reply reply = describe_change(result, workspace, output);
    if (target_.dry_run) return reply;
    // NVIDIA's files are not ours to bring back.
    const Findings findings = read_status(workspace.env(), Depth::Quick, catalog).findings;
    warn_of(findings, reporter);
    if (result.changed) {
      reply.say("Repaired {}.", result.after.value().build.label());
    } else {
      reply.say("{}.", has_error(findings) ? "There was nothing that zludapack can repair" : "Nothing needed repair");
    }
    return reply;
  }

 private:
  Reply mend(Workspace& workspace, const Catalog& catalog, const OutputOptions& output) const {
    if (!downloads_) throw usage_error("--from is for --download", "pass both, or neither");
    const Environment& env = workspace.env();
    const AppTree tree = open_app_tree(workspace);
    const Fetcher fetcher = network_.fetcher(workspace.reporter());
    std::optional<PublishedVersion> version;
    const Mending mending = mend_app(workspace, tree, [&]() -> AppVersion& {
      return version.emplace(open_channel_of(tree, from_, fetcher), fetcher, workspace.reporter());
    });
    if (version) version->give_up();
    Reply reply = describe_change(mending.change, workspace, output);
    reply.json["downloaded"] = version ? version->downloaded() : 0;
    if (mending.files > 0) reply.say("Put back {} of {}.", count_of(mending.files, "file"), tree.app().label());
    if (!version) reply.say("Nothing needed a download.");

    Findings left = version ? read_status(env, Depth::Everything, catalog).findings : Findings();
    if (const auto damage = std::ranges::find(left, own_command(env, "repair", {"--download"}), &Finding::remedy);
        damage != left.end()) {
      const bool is_other_version = version->index().app.value().version != tree.app().version;
      damage->remedy = own_command(env, "repair", {"--download", "--force"},
                                   "if you did not change them yourself, replace them with");
      if (is_other_version)
        damage->remedy = own_command(env, "update", {}, "the channel has moved on to another version, so get that with")
                             .then(damage->remedy);
      // An edit is the user's right, and a loss is a failure.
      reply.found_problem = damage->code == "file-missing";
    }
    warn_of(left, workspace.reporter());
    return reply;
  }

  WorkspaceOptions target_;
  bool downloads_ = false;
  MaybeText from_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> repair_command() { return std::make_unique<RepairCommand>(); }

}  // namespace zludapack
