// The commands `install` and `setup`.
#include <utility>

#include "catalog/hook_data.hpp"
#include "cli/command.hpp"

namespace zludapack::cli {
namespace {

Strings hidden_packages() {
  std::set<std::string> names;
  for (const auto& rule : catalog::package_rules().hidden) names.insert(rule.package);
  return {names.begin(), names.end()};
}

/// The options that both take.
void declare_sources(Flags& flags, InstallRequest& request) {
  declare_torch_source(flags, request);
  flags
      .text("--start SCRIPT|module:function", request.start, "How the app starts, for its launcher and the start check")
      .checked(names_a_path, "a script such as app.py, or module:function");
  flags.toggle("--no-start-check", request.skips_start_check, "Do not check that the app's imports load");
}

Json downloads_json(const std::vector<operations::ListedDownload>& downloads) {
  Json list = Json::array();
  for (const auto& listed : downloads) {
    list.push_back({{"name", listed.download.label},
                    {"url", public_url(listed.download.url)},
                    {"size", or_null(listed.to_fetch)},
                    {"unpinned", listed.is_unpinned()}});
  }
  return list;
}

class InstallCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"install",
            "Set up an app without questions, or add only ZLUDA to it",
            {{"See all that an app needs, with the size of each download",
              R"(C:\ComfyUI --auto --accept-amd-terms --dry-run)"},
             {"Do all of that", R"(C:\ComfyUI --auto --accept-amd-terms)"},
             {"Give it AMD's own PyTorch", R"(C:\ComfyUI --auto --backend rocm --allow-unpinned)"},
             {"Add only ZLUDA, where torch and the HIP SDK fit already", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override {
    target_.declare(flags);
    flags.toggle("--auto", request_.is_auto,
                 "Do all that the app needs: --python, --torch, --sdk and --rocblas auto, and --launcher");
    flags
        .text("--python auto|VERSION", request_.python,
              "Give an app that has no fitting Python a venv, with its packages")
        .checked(
            [](const std::string& text) { return lower(text) == kAuto || is_version(text, 2) || is_version(text, 3); },
            "auto, or a version such as 3.11");
    flags
        .text("--torch auto|VERSION", request_.torch,
              "Put in a torch that the backend runs, and keep the old one for undoing")
        .checked(names_a_path, "auto, or a version such as 2.7.1");
    flags.text("--requirements FILE", request_.requirements, "The list of the app's packages, where it has several")
        .checked(names_a_path, "a file such as requirements.txt");
    flags.texts("--without PACKAGE", request_.without,
                "Leave out one of the app's packages, such as one that needs a compiler");
    flags.text("--sdk auto|VERSION|FILE", request_.sdk, "Unpack AMD's HIP SDK for this user, without an administrator")
        .checked(names_a_path, "auto, a version such as 6.4, or AMD's installer");
    flags.toggle("--accept-amd-terms", request_.accepts_amd_terms, "Accept AMD's terms for the HIP SDK");
    flags.toggle("--allow-unpinned", request_.allows_unpinned,
                 "Take AMD's wheels that have no hash on the strength of HTTPS");
    flags.toggle("--launcher", request_.launcher, "Write start-with-zluda.cmd into the app's folder");
    declare_sources(flags, request_);
    build_.declare(flags);
    flags.choice("--mode", mode_, {"replace", "preload"},
                 "Replace torch's DLLs (default), or leave them and load ZLUDA's first");
    flags.toggle("--hook", hook_, "Prepare ZLUDA whenever torch is imported (default)");
    flags.toggle("--no-hook", no_hook_, "Leave that to a launcher of your own").excludes("--hook");
    flags.text("--adapt GROUPS", request_.adapt, "Change what the hook adapts in torch, as in --adapt=+topk,-fft")
        .checked(catalog::is_adapt_choice,
                 "all, none, default, or groups with + or - before them: " + join(catalog::adapt_groups(), ", "));
    flags.texts("--unhide PACKAGE", request_.unhide, "Let the app import a package that the hook hides")
        .checked([](const std::string& name) { return name == "none" || contains(hidden_packages(), name); },
                 "none, or one of " + join(hidden_packages(), ", "));
    flags.path("--hip-path DIR", request_.hip_path, "Use this HIP SDK").excludes("--sdk");
    flags.number("--gpu N", request_.gpu, 0, 63, "Use this GPU, as `zludapack detect` numbers them");
    flags.path("--rocblas auto|PACK", request_.rocblas,
               "Add rocBLAS kernels: the catalogue's for your card, or a .7z, a .zip or a folder");
    flags.toggle("--no-rocblas", request_.no_rocblas, "Remove the kernel pack").excludes("--rocblas");
    flags.toggle("--upgrade", request_.upgrade, "Choose the release, the SDK and the GPU afresh");
    flags.toggle("--ignore-compatibility", request_.ignore_compatibility, "Install a build that does not fit the SDK");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    const InstallRequest request = whole_request();
    const catalog::Catalog catalog = manifest_.catalog();
    const fetch::Fetcher fetcher = network_.fetcher(reporter, target_.dry_run);
    operations::Workspace workspace(real_disk(),
                                    operations::environment_for(target_.environment.path, request, catalog),
                                    {target_.dry_run, target_.force}, reporter);
    // What the user may want to stop for, before gigabytes are downloaded.
    const auto tell_early = [&](const assess::Assessment& assessment) {
      for (const auto& problem : assessment.problems) {
        if (problem.severity == assess::Severity::Info)
          reporter.note(problem.message + (problem.fix.empty() ? "" : "; " + report::in_words(problem.fix)));
        if (problem.code == "uv-run" || problem.code == "git-missing" || problem.code == "smart-app-control")
          report::warn_of({problem}, reporter);
      }
    };
    const operations::InstallResult result = operations::install(workspace, request, catalog, fetcher, tell_early);
    if (result.assessment.refusal()) return reply_to_refusal(result.assessment);
    if (!result.change) return reply_with_plan(result);
    report::warn_of(result.problems, reporter);
    Reply reply = reply_to_change(*result.change, workspace, output);
    reply.json.update({{"problems", problems_json(result.problems)}, {"downloads", downloads_json(result.downloads)}});
    reply.lines.add(report::last_words(result, Operation::Rollback));
    reply.json["start_check"] = start_check_json(result.start);
    reply.found_problem = result.start.has_failed();
    return reply;
  }

 private:
  /// The first reason to refuse is the error, and every other problem is a line.
  static Reply reply_to_refusal(const assess::Assessment& assessment) {
    return {.json = {{"problems", problems_json(assessment.problems)}},
            .lines = report::describe_problems(assessment.besides_refusal()),
            .error = assessment.refusal()};
  }

  static Reply reply_with_plan(const operations::InstallResult& result) {
    Reply reply{.json = {{"environment", result.seen.env.root.display()},
                         {"dry_run", true},
                         {"changed", true},
                         {"downloads", downloads_json(result.downloads)},
                         {"problems", problems_json(result.assessment.problems)}},
                .lines = report::describe_plan(result)};
    reply.lines.add(report::describe_problems(result.assessment.problems));
    if (const std::string space = report::space_in_words(result.space); !space.empty()) reply.lines.push_back(space);
    reply.lines.say("This was a dry run: nothing was downloaded or written.");
    return reply;
  }

  InstallRequest whole_request() const {
    InstallRequest request = request_;
    request.build = build_.one();
    // They may be repeated in advice, which can be run from anywhere.
    if (request.hip_path) request.hip_path = absolute(*request.hip_path);
    request.rocblas_auto = request.rocblas && same_name(request.rocblas->str(), kAuto) && !exists(*request.rocblas);
    if (request.rocblas_auto) request.rocblas.reset();
    if (request.rocblas) request.rocblas = absolute(*request.rocblas);
    if (mode_) request.mode = *mode_ == "preload" ? Mode::Preload : Mode::Replace;
    if (hook_ || no_hook_) request.hook = hook_;
    // One that is not in the current folder is meant from the app's.
    if (request.requirements) {
      const Path file = typed_path(*request.requirements);
      request.requirements = (is_file(file) ? absolute(file) : file).str();
    }
    request.without = values_of(request.without);
    if ((request.requirements || !request.without.empty()) && !request.python) request.python = kAuto;
    if (request.python) request.python = lower(*request.python);
    if (request.torch) request.torch = lower(trim(*request.torch));
    if (const auto sdk = std::exchange(request.sdk, std::nullopt)) {
      if (lower(*sdk) == kAuto || (is_word(*sdk, ".") && Version(*sdk).str() == *sdk)) {
        request.sdk = lower(*sdk);
      } else {
        request.sdk_file = absolute(typed_path(*sdk));
      }
    }
    return request;
  }

  WorkspaceOptions target_;
  BuildOptions build_;
  ManifestOption manifest_;
  NetworkOptions network_;
  MaybeText mode_;
  bool hook_ = false;
  bool no_hook_ = false;
  InstallRequest request_;  ///< the parts that flags fill directly
};

class SetupCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"setup",
            "Set up an app step by step; a double click on zludapack.exe runs this",
            {{"See what an app needs, and answer once", R"(C:\ComfyUI_windows_portable)"}}};
  }

  void declare(Flags& flags) override {
    flags.path("FOLDER", folder_, "Your app's folder (default: ask for it)").called("the folder");
    flags.toggle("--if-needed", only_if_needed_,
                 "Do nothing if a shipped app can start on this PC; its launcher passes this");
    flags.toggle("--remove", removes_, "Ask, and then remove a shipped app").excludes("--if-needed");
    declare_sources(flags, request_);
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    const wizard::WizardSettings chosen = settings();
    const auto obstacle = [&] {
      return only_if_needed_ ? operations::obstacle_to_start(
                                   python::open_environment(absolute(folder_.value_or(Path(".")))), chosen.catalog)
                             : std::nullopt;
    };
    const bool can_ask = has_keyboard() && !output.json;
    if (const auto found = obstacle(); only_if_needed_ && (!found || !can_ask)) return {.error = found};
    if (!can_ask) {
      throw usage_error(
          fmt::format("setup asks questions, and {}",
                      output.json ? "--json allows none" : "there is no terminal to answer them on"),
          to_install(folder_.value_or(Path("FOLDER")), {.is_auto = true}, "to do the same without questions"));
    }
    const auto view = wizard::make_terminal_view(reporter);
    wizard::Wizard wizard(*view, chosen);
    const auto named = folder_        ? folder_
                       : chosen.offer ? wizard::usual_folder_for(*chosen.offer)
                                      : view->ask_for_folder();
    if (!named) return {.lines = {"Nothing was changed."}};
    Path folder = absolute(*named);
    const wizard::Ending ending = wizard.run(folder);
    Reply reply{.lines = ending.details, .found_problem = ending.cause.has_value()};
    if (ending.cause && ending.cause->refusal) reply.error = ending.cause->as_error();
    if (!reply.error) reply.error = obstacle();
    return reply;
  }

  wizard::WizardSettings settings() const {
    const auto purpose = removes_          ? wizard::Purpose::Remove
                         : only_if_needed_ ? wizard::Purpose::LetStart
                                           : wizard::Purpose::SetUp;
    return {request_, manifest_.catalog(), network_.settings(), purpose, wizard::own_offer()};
  }

 private:
  std::optional<Path> folder_;
  bool only_if_needed_ = false;
  bool removes_ = false;
  InstallRequest request_{.is_auto = true};
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> install_command() { return std::make_unique<InstallCommand>(); }
std::unique_ptr<Subcommand> setup_command() { return std::make_unique<SetupCommand>(); }

wizard::WizardSettings settings_of_setup(const Strings& flags) {
  SetupCommand command;
  std::vector<Syntax> syntaxes(1);
  syntaxes[0].help = command.help();
  command.declare(syntaxes[0].flags);
  Strings arguments{"setup"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  parse_command_line(arguments, syntaxes);
  return command.settings();
}

}  // namespace zludapack::cli
