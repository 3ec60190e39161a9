#include "cli/command.hpp"
#include "cli/console.hpp"
#include "platform/window.hpp"

namespace zludapack {
namespace {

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
  for (const auto& line : reply.lines) text += wrapped(printable(line), Stream::Out) + "\n";
  for (const auto& line : console.saved_lines()) text += wrapped(printable(line), Stream::Out) + "\n";
  return text;
}

int run_command(const Strings& arguments) {
  // Before parsing, so that a usage error is JSON too.
  OutputOptions options{.json = is_switched_on("ZLUDAPACK_JSON") || contains(arguments, "--json")};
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
  // A double click, or a folder dropped on the program.
  if (is_alone && (arguments.empty() || Path(arguments[0]).is_absolute())) arguments.insert(arguments.begin(), "setup");
  if (arguments.empty()) {
    write_to(Stream::Out, kGettingStarted);
    return static_cast<int>(Fault::Usage);
  }
  const auto is_flag = [](const std::string& argument) { return argument.starts_with('-'); };
  if (is_alone && arguments[0] == "setup" && std::ranges::none_of(arguments, is_flag) && leave_console_for_window())
    return run_window({arguments.begin() + 1, arguments.end()}, settings_from_variables);
  const int code = run_command(arguments);
  if (is_alone && arguments[0] == "setup") {
    drop_typed_keys();
    write_to(Stream::Out, "\nPress any key to close this window.\n");
    wait_for_key();
  }
  return code;
}

}  // namespace

}  // namespace zludapack

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out while printing
  return zludapack::run(zludapack::start_process(argc, argv));
}
