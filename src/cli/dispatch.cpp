#include "cli/dispatch.hpp"

#include "cli/commands.hpp"
#include "cli/parser.hpp"

namespace zludapack {
namespace {

Syntax syntax_of(Subcommand& command, OutputOptions& output) {
  Syntax syntax{command.help()};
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
  for (MakeCommand* make : kCommands) syntaxes.push_back(syntax_of(*commands.emplace_back(make()), output));
  const auto parsed = parse_command_line(arguments, syntaxes);
  if (const auto* index = std::get_if<size_t>(&parsed)) return commands[*index]->run(output, reporter);
  output.json = false;
  return {.script = std::get<std::string>(parsed)};
}

}  // namespace

Reply reply_of(const std::function<Reply()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    return {.error = error};
  } catch (const std::bad_alloc&) {
    return {.error = Error(Fault::System, "out-of-memory", "there is not enough memory",
                           "close other programs, or pass --jobs 1")};
  } catch (const std::exception& error) {
    return {.error = Error(Fault::System, "internal", std::string("zludapack has a bug: ") + error.what(),
                           "please report it, with the command that you ran")};
  }
}

Reply dispatch(const Strings& arguments, OutputOptions& output, Reporter& reporter) {
  return reply_of([&] { return parse_and_run(arguments, output, reporter); });
}

}  // namespace zludapack
