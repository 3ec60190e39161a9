#include "base/system.hpp"
#include "base/terminal.hpp"
#include "base/window.hpp"
#include "cli/console.hpp"
#include "cli/dispatch.hpp"
#include "cli/window.hpp"
#include "cli/wording.hpp"
#include "cli/wrapping.hpp"

namespace zludapack {

Json error_json(const Error& error) {
  return {{"code", error.code()}, {"message", error.what()}, {"hint", in_words(error.remedy())}};
}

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
  Reply reply = dispatch(arguments, options, console);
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
    return run_window({arguments.begin() + 1, arguments.end()});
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
