// The commands that change an install which is there: `repair`, `rollback`, `uninstall`, `prune` and `update`.
#include "cli/command.hpp"

namespace zludapack::cli {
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
    if (from_ && !downloads_) throw usage_error("--from is for --download", "pass both, or neither");
    operations::Workspace workspace = target_.open(reporter);
    const operations::RepairResult result = operations::repair(workspace, catalog::load_catalog(std::nullopt),
                                                               network_.fetcher(reporter), downloads_, from_);
    report::warn_of(result.problems, reporter);
    Reply reply = reply_to_change(result.change, workspace, output);
    if (downloads_) reply.json["downloaded"] = result.downloaded.value_or(0);
    if (!target_.dry_run) reply.lines.add(report::last_words(result));
    reply.found_problem = result.has_lost_files;
    return reply;
  }

 private:
  WorkspaceOptions target_;
  bool downloads_ = false;
  MaybeText from_;
  NetworkOptions network_;
};

class RollbackCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"rollback",
            "Undo the latest install or update",
            {{"Go back to how an app was before the latest install", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override { target_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    operations::Workspace workspace = target_.open(reporter);
    const operations::ChangeResult result = operations::rollback(workspace);
    Reply reply = reply_to_change(result, workspace, output);
    if (const change::Replacement* update = result.before.value().update(); update != nullptr && !result.app) {
      const auto& [name, old_version, new_version] = update->packages[0];
      reply.lines.say("{} {} stays, as the kept {} is damaged.", name, new_version, old_version);
      return reply;
    }
    std::string label =
        result.after ? report::label_after(*result.after, result.before) : "the environment without ZLUDA";
    if (result.app) label = result.app->name + " " + result.app->new_version;
    if (result.app || !target_.dry_run)
      reply.lines.say("{} to {}.", target_.dry_run ? "It would roll back" : "Rolled back", label);
    return reply;
  }

 private:
  WorkspaceOptions target_;
};

class UninstallCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"uninstall",
            "Undo every install, and keep your own files",
            {{"Take ZLUDA out of an app", R"(C:\ComfyUI)"},
             {"See first what that would change", R"(C:\ComfyUI --dry-run)"},
             {"Also remove the venv that zludapack made for it", R"(C:\ComfyUI --remove-venv)"}}};
  }

  void declare(Flags& flags) override {
    target_.declare(flags);
    flags.toggle("--remove-venv", removes_venv_, "Also remove a venv that zludapack made, and save your files in it");
    flags.toggle("--remove-app", removes_app_, "Remove a shipped app whole, and save your files in it")
        .excludes("--remove-venv")
        .excludes("--dry-run");
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    const Path named = absolute(target_.environment.path.value_or(Path(".")));
    if (removes_app_) {
      operations::remove_app(real_disk(), named, reporter);
      return {.json = {{"environment", named.display()}, {"changed", true}, {"saved", Json::array()}},
              .lines = {"Removed the app in " + named.display() + "."}};
    }
    const auto half_removed = removes_venv_ ? operations::find_half_removed_venv(named) : std::nullopt;
    operations::Workspace workspace(real_disk(), half_removed ? *half_removed : target_.environment.find(),
                                    {target_.dry_run, target_.force}, reporter);
    const operations::ChangeResult result =
        removes_venv_ ? operations::remove_venv(workspace) : operations::uninstall(workspace);
    Reply reply = reply_to_change(result, workspace, output);
    reply.lines.add(report::last_words_of_uninstall(result, workspace.env(), target_.dry_run));
    return reply;
  }

 private:
  WorkspaceOptions target_;
  bool removes_venv_ = false;
  bool removes_app_ = false;
};

class PruneCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"prune",
            "Delete the old torches and app versions that were kept for undoing",
            {{"Get back the disk space that an app's old torch takes", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override { target_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    operations::Workspace workspace = target_.open(reporter);
    const observe::KeptPackages kept = observe::kept_for_undoing(workspace.env(), workspace.state());
    Reply reply = reply_to_change(operations::prune(workspace), workspace, output);
    reply.json["freed"] = kept.size;
    reply.lines.add(report::last_words_of_prune(kept, workspace.env(), target_.dry_run));
    return reply;
  }

 private:
  WorkspaceOptions target_;
};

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
    flags.text("--from URL|FILE", options_.source.from, "The channel file (default: the one that the app names)")
        .checked(names_a_path, "a path or a URL");
    flags.toggle("--check", only_checks_, "Only say whether there is an update, and how large it is");
    flags
        .toggle("--download-only", options_.only_downloads,
                "Download it while the app runs, for its next start or update")
        .excludes("--check");
    flags
        .text("--variant NAME|auto", options_.source.variant, "Change to this variant, or to the one that fits this PC")
        .checked(catalog::is_short_name, "a name in small letters, such as cpu");
    flags.text("--channel NAME", options_.source.channel, "Follow this channel from now on, such as beta or stable")
        .checked(catalog::is_short_name, "a name in small letters, such as beta");
    flags
        .toggle("--downloaded", options_.only_applies, "Only apply an update that has been downloaded, if there is one")
        .excludes("--from")
        .excludes("--check")
        .excludes("--download-only")
        .excludes("--variant")
        .excludes("--channel");
    flags.text("--trust-key KEY|FILE", further_key_, "Also take an update that this public key has signed");
    flags.toggle("--allow-downgrade", options_.allows_downgrade, "Take the channel's version even if it is older");
    flags.toggle("--force", force_, "Set aside what you added or changed, where the new version needs its place");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const Path folder = absolute(folder_.value());
    if (!is_folder(folder))
      throw Error(Fault::Usage, "not-found", folder.display() + " is not a folder", "check the path");
    // Not by looking for its Python, which an update that was killed may have moved aside.
    operations::Workspace workspace(real_disk(), python::open_environment(folder), {only_checks_, force_}, reporter);
    operations::UpdateOptions options = options_;
    if (further_key_) options.further_key = fetch::load_public_key(*further_key_);
    const operations::UpdateResult result = operations::update(
        workspace, options, options.source.variant ? manifest_.catalog() : catalog::load_catalog(std::nullopt),
        network_.fetcher(reporter, only_checks_));
    report::warn_of(result.problems, reporter);
    return {.json = {{"environment", workspace.env().root.display()},
                     {"app", result.app.name},
                     {"from", result.app.old_version},
                     {"to", result.app.new_version},
                     {"available", result.is_available},
                     {"changed", result.changed},
                     {"downloaded", result.downloaded},
                     {"variant", result.variant},
                     {"channel", result.channel},
                     {"staged", result.is_staged},
                     {"size", only_checks_ ? Json(result.size) : Json()},
                     {"saved", Json::array()}},
            .lines = options.only_applies && !result.changed ? report::Lines()
                                                             : report::last_words(result, workspace.env())};
  }

 private:
  std::optional<Path> folder_;
  operations::UpdateOptions options_;
  MaybeText further_key_;
  ManifestOption manifest_;
  bool only_checks_ = false;
  bool force_ = false;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> repair_command() { return std::make_unique<RepairCommand>(); }
std::unique_ptr<Subcommand> rollback_command() { return std::make_unique<RollbackCommand>(); }
std::unique_ptr<Subcommand> uninstall_command() { return std::make_unique<UninstallCommand>(); }
std::unique_ptr<Subcommand> prune_command() { return std::make_unique<PruneCommand>(); }
std::unique_ptr<Subcommand> update_command() { return std::make_unique<UpdateCommand>(); }

}  // namespace zludapack::cli
