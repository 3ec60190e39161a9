#include "cli/setup.hpp"

#include "base/terminal.hpp"
#include "cli/finishing_options.hpp"
#include "cli/parser.hpp"
#include "cli/terminal_view.hpp"

namespace zludapack {
namespace {

class SetupCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"setup",
            "Set up an app step by step; a double click on zludapack.exe runs this",
            {{"See what an app needs, and answer once", R"(C:\ComfyUI_windows_portable)"}}};
  }

  void declare(Flags& flags) override {
    flags.path("FOLDER", folder_, "Your app's folder (default: ask for it)").called("the folder");
    finishing_.declare_sources(flags);
    manifest_.declare(flags);
    network_.declare(flags);
    for (const Flag& flag : flags.all()) own_flags_.push_back(flag.name);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    if (!has_keyboard() || output.json) {
      const std::string folder = folder_ ? folder_->display() : "FOLDER";
      throw usage_error(fmt::format("setup asks questions, and {}",
                                    output.json ? "--json allows none" : "there is no terminal to answer them on"),
                        to_run({"zludapack", "install", folder, "--auto"}, "to do the same without questions"));
    }
    const CourseSettings all = settings(output);
    TerminalView view(reporter);
    const auto named = folder_ ? folder_ : view.ask_for_folder();
    if (!named) return {.lines = {"Nothing was changed."}};
    Path folder = absolute(*named);
    return run_course(view, folder, all);
  }

  CourseSettings settings(const OutputOptions& output) const {
    FinishingOptions finishing = finishing_;
    finishing.is_auto = true;
    CourseSettings all{
        .request = finishing.added_to({}), .network = network_, .output = output, .own_flags = own_flags_};
    all.catalog = manifest_.catalog();
    return all;
  }

 private:
  std::optional<Path> folder_;
  Strings own_flags_;
  FinishingOptions finishing_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

CourseSettings settings_from_variables() {
  SetupCommand command;
  std::vector<Syntax> syntaxes(1);
  syntaxes[0].help = command.help();
  command.declare(syntaxes[0].flags);
  parse_command_line({"setup"}, syntaxes);
  return command.settings({});
}

std::unique_ptr<Subcommand> setup_command() { return std::make_unique<SetupCommand>(); }

}  // namespace zludapack
