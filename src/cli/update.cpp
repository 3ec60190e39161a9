#include "catalog/manifest.hpp"
#include "cli/install_report.hpp"
#include "doctor/doctor.hpp"
#include "ship/published.hpp"

namespace zludapack {
namespace {

class UpdateCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"update",
            "Bring an unpacked app to its latest version",
            {{"Download what has changed, and apply it", R"(C:\paint)"},
             {"Only see whether there is a new version", R"(C:\paint --check)"}}};
  }

  void declare(Flags& flags) override {
    flags.path("DIR", folder_, "The app's folder").called("the folder").required();
    flags.text("--from URL|FILE", from_, "The channel file (default: the one that the app names)")
        .checked(names_a_path, "a path or a URL");
    flags.toggle("--check", only_checks_, "Only say whether there is an update");
    flags.toggle("--allow-downgrade", allows_downgrade_, "Take the channel's version even if it is older");
    flags.toggle("--force", force_, "Set aside what you added or changed, where the new version needs its place");
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    Workspace workspace(real_disk(), open_app_folder(absolute(folder_.value())), {only_checks_, force_}, reporter);
    const AppTree tree = open_app_tree(workspace);
    const Fetcher fetcher = network_.fetcher(reporter, only_checks_);
    for (int tries_left = 2;; --tries_left) {
      const OpenChannel channel = open_channel_of(tree, from_, fetcher);
      PublishedVersion version(channel, fetcher, reporter);
      try {
        return update(workspace, tree, channel, version);
      } catch (const Error& error) {
        const bool may_be_outdated = error.fault() == Fault::BadData || error.fault() == Fault::Network;
        if (tries_left == 0 || !may_be_outdated || !has_moved_on(channel, tree, fetcher)) throw;
      }
      version.give_up();
      reporter.note("The app's maker has just published another release; starting again with that");
    }
  }

 private:
  Reply update(Workspace& workspace, const AppTree& tree, const OpenChannel& channel, PublishedVersion& version) const {
    const Environment& env = workspace.env();
    const bool is_available = offers_update(channel.channel, tree, allows_downgrade_);
    const ShippedApp& app = tree.app();
    const std::string& latest = channel.channel.version;
    Reply reply;
    reply.json = {
        {"environment", env.root.display()}, {"app", app.name},  {"from", app.version}, {"to", latest},
        {"available", is_available},         {"changed", false}, {"downloaded", 0},     {"saved", Json::array()}};
    if (!is_available) reply.say("{} is the latest version.", app.label());
    if (is_available && only_checks_) reply.say("{} {} is available; you have {}.", app.name, latest, app.version);
    if (!is_available || only_checks_) return reply;

    const ChangeResult result = update_app(workspace, tree, version);
    version.give_up();
    reply.json.update({{"changed", true}, {"downloaded", version.downloaded()}});
    // Another ZLUDA can need another SDK or driver.
    if (result.before.value().build.sha256 != result.after.value().build.sha256 &&
        !result.after->choices.hip_path.empty())
      warn_of(diagnose(env, load_catalog(std::nullopt)).findings, workspace.reporter());
    if (version.downloaded() > 0) reply.say("Downloaded and verified {}.", format_size(version.downloaded()));
    reply.say("Updated {} from {} to {}.", app.name, app.version, latest);
    reply.say("To undo: {}", in_words(own_command(env, "rollback")));
    return reply;
  }

  /// Not by looking for its Python, which an update that was killed may have moved aside.
  static Environment open_app_folder(const Path& folder) {
    if (!is_folder(folder))
      throw Error(Fault::Usage, "not-found", folder.display() + " is not a folder", "check the path");
    return open_environment(folder);
  }

  std::optional<Path> folder_;
  MaybeText from_;
  bool only_checks_ = false;
  bool allows_downgrade_ = false;
  bool force_ = false;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> update_command() { return std::make_unique<UpdateCommand>(); }

}  // namespace zludapack
