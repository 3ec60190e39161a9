#include <utility>

#include "cli/command.hpp"
#include "cli/events.hpp"
#include "platform/window.hpp"

namespace zludapack::cli {
namespace {

constexpr size_t kBarWidth = 79;

/// With spaces, since not every console knows the escape sequence for it.
std::string erase_bar() { return fmt::format("\r{:{}}\r", "", kBarWidth); }

bool on_terminal() {
  static const bool terminal = is_terminal(Stream::Err);
  return terminal;
}

/// Everything that goes to stderr. Whatever it is given is shown as text.
class Console final : public report::Recorder {
 public:
  explicit Console(const OutputOptions& options)
      : options_(options), events_(options.progress ? std::make_unique<Events>() : nullptr) {}

  void note(const std::string& line) override;
  void detail(const std::string& line) override;
  void end_progress() override;
  void progress(const Progress& progress) override {
    events_ ? events_->progress(progress) : Recorder::progress(progress);
  }
  void report(const Error& error);

 private:
  void show_warning(const std::string& line) override { print("33", "warning: ", line); }
  bool is_progress_due() override;
  void show_progress(const Progress& progress, const std::string& activity, const std::string& amount) override;
  void print(std::string_view colour, std::string_view label, const std::string& line);

  const OutputOptions& options_;
  std::unique_ptr<Events> events_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

void Console::print(std::string_view colour, std::string_view label, const std::string& line) {
  if (events_) return events_->message(label.empty() ? "note" : trim(label, ": "), line);
  const std::scoped_lock lock(mutex_);
  const bool in_colour = !label.empty() && on_terminal() && !variable("NO_COLOR");
  write_to(Stream::Err,
           fmt::format("{}{}{}\n", std::exchange(bar_is_shown_, false) ? erase_bar() : "",
                       in_colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, label) : std::string(label),
                       report::wrapped(std::string(label) + printable(line), Stream::Err).substr(label.size())));
}

void Console::note(const std::string& line) {
  if (!options_.quiet) print("", "", line);
}

void Console::detail(const std::string& line) {
  if (options_.verbose) print("", "", line);
}

void Console::report(const Error& error) {
  print("31", "error: ", error.what());
  print("36", "hint: ", report::in_words(error.fix()));
}

bool Console::is_progress_due() {
  const auto now = std::chrono::steady_clock::now();
  if (options_.quiet || now - last_progress_ < std::chrono::milliseconds(on_terminal() ? 100 : 5000)) return false;
  last_progress_ = now;
  return true;
}

void Console::show_progress(const Progress& /*progress*/, const std::string& activity, const std::string& amount) {
  if (!on_terminal()) {
    write_to(Stream::Err, fmt::format("{}: {}\n", activity, amount));
    return;
  }
  // Within 80 columns, since a line that wraps cannot be erased.
  const size_t width = kBarWidth - 2 - std::min(amount.size(), kBarWidth - 3);
  write_to(Stream::Err, fmt::format("\r{:{}}", fmt::format("{:.{}}: {}", activity, width, amount), kBarWidth));
  bar_is_shown_ = true;
}

void Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_is_shown_, false)) write_to(Stream::Err, erase_bar());
}

constexpr std::string_view kGettingStarted = R"(zludapack lets PyTorch apps run on AMD GPUs, through ZLUDA.

Double-click zludapack.exe, or drop your app's folder on it, and it asks before it changes anything.
In a terminal, type one of these, with your app's folder in place of C:\ComfyUI:

  zludapack setup C:\ComfyUI        sets it up
  zludapack doctor C:\ComfyUI       says why it will not start
  zludapack uninstall C:\ComfyUI    undoes it all
  zludapack --help                  lists every command

If Windows does not know "zludapack", drag this program into the terminal in place of that word.
)";

/// In the order of `--help`, which also shows the examples of the first.
constexpr std::array kOwnersCommands{setup_command,   install_command, warm_command,     doctor_command,
                                     status_command,  repair_command,  rollback_command, uninstall_command,
                                     prune_command,   update_command,  detect_command,   cache_command,
                                     licenses_command};
constexpr std::array kMakersCommands{pack_command, matrix_command, unpack_command, verify_command,
                                     list_command, fetch_command,  pin_command,    env_command};

Syntax syntax_of(Subcommand& command, const std::string& group, OutputOptions& output) {
  Syntax syntax{command.help(), group};
  command.declare(syntax.flags);
  output.declare(syntax.flags);
  // So that a script can pass the same options to every command.
  ManifestOption manifest;
  NetworkOptions network;
  Flags common;
  manifest.declare(common);
  network.declare(common);
  syntax.flags.tolerate(common);
  return syntax;
}

Reply parse_and_run(const Strings& arguments, OutputOptions& output, Reporter& reporter) {
  std::vector<std::unique_ptr<Subcommand>> commands;
  std::vector<Syntax> syntaxes;
  for (MakeCommand* make : kOwnersCommands)
    syntaxes.push_back(syntax_of(*commands.emplace_back(make()), "To run an app on your AMD card", output));
  for (MakeCommand* make : kMakersCommands)
    syntaxes.push_back(syntax_of(*commands.emplace_back(make()), "To make and ship bundles", output));
  const auto parsed = parse_command_line(arguments, syntaxes);
  if (const auto* index = std::get_if<size_t>(&parsed)) {
    // `setup` waits for answers, and keeps the PC awake only while it works.
    const auto awake = syntaxes[*index].help.name == "setup" ? nullptr : std::make_unique<StayAwake>();
    return commands[*index]->run(output, reporter);
  }
  output.json = false;
  return {.script = std::get<std::string>(parsed)};
}

std::string output_of(const Reply& reply, const OutputOptions& options, const Console& console) {
  if (options.json) {
    Json json = {{"format", 1}, {"ok", !reply.error && !reply.found_problem}};
    json.update(reply.json);
    if (!console.saved_paths().empty()) json["saved"] = console.saved_paths();
    if (!console.warnings().empty()) json["warnings"] = console.warnings();
    if (reply.error) json["error"] = error_json(*reply.error);
    return dump_json(json) + "\n";
  }
  std::string text = reply.script;
  for (const auto& line : reply.lines) text += report::wrapped(printable(line), Stream::Out) + "\n";
  for (const auto& line : console.saved_lines()) text += report::wrapped(printable(line), Stream::Out) + "\n";
  return text;
}

int run_command(const Strings& arguments) {
  // Before parsing, so that a usage error is JSON too.
  OutputOptions options{.json = is_switched_on("ZLUDAPACK_JSON") || contains(arguments, "--json")};
  if (has_text(lower(" " + replace_all(join(arguments, " "), "=", " ") + " "), " --progress json "))
    options.progress = "json";
  Console console(options);
  Reply reply;
  if (auto error = error_of([&] { reply = parse_and_run(arguments, options, console); })) reply = {.error = error};
  console.end_progress();
  const std::string output = output_of(reply, options, console);
  if (!output.empty() && !write_to(Stream::Out, output) && !reply.error) {
    reply.error =
        Error(Fault::System, "system", "cannot write the result to standard output", "check where it is redirected to");
  }
  if (!reply.error) return reply.found_problem ? 1 : 0;
  console.report(*reply.error);
  return static_cast<int>(reply.error->fault());
}

int run(Strings arguments) {
  const bool is_alone = owns_its_window();
  // An app's setup program has nothing else to do, wherever it is started.
  if (arguments.empty() && !own_resource(bundle::AppOffer::kResource).empty()) arguments.emplace_back("setup");
  // A double click, or a folder dropped on the program.
  if (is_alone && (arguments.empty() || Path(arguments[0]).is_absolute())) arguments.insert(arguments.begin(), "setup");
  if (arguments.empty()) {
    write_to(Stream::Out, kGettingStarted);
    return static_cast<int>(Fault::Usage);
  }
  const auto is_flag = [](const std::string& argument) { return argument.starts_with('-'); };
  // Windows' list of apps passes that one.
  Strings folders(arguments.begin() + 1, arguments.end());
  const Strings flags = std::erase(folders, "--remove") > 0 ? Strings{"--remove"} : Strings();
  if (is_alone && arguments[0] == "setup" && std::ranges::none_of(folders, is_flag) && leave_console_for_window())
    return wizard::run_window(folders, [&] { return settings_of_setup(flags); });
  const int code = run_command(arguments);
  if (is_alone && arguments[0] == "setup") {
    drop_typed_keys();
    write_to(Stream::Out, "\nPress any key to close this window.\n");
    wait_for_key();
  }
  return code;
}

}  // namespace

}  // namespace zludapack::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out while printing
  return zludapack::cli::run(zludapack::start_process(argc, argv));
}
