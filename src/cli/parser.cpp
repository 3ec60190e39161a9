// The only file that includes CLI11. It includes little else, so that it is seldom compiled.
#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "cli/flags.hpp"
#include "platform/system.hpp"
#include "util/embedded.hpp"

namespace zludapack::cli {
namespace {

/// CLI11 alone would read "010" as octal, and refuse the space that cmd's `set` leaves after a value.
std::string as_decimal(std::string& text) {
  const auto number = parse_number(trim(text));
  if (!number) return "not a number";
  text = std::to_string(*number);
  return "";
}

CLI::Validator rule_of(const Flag& flag) {
  if (flag.range) return CLI::Validator(as_decimal, "") & CLI::Range(flag.range->first, flag.range->second);
  if (!flag.choices.empty()) return CLI::IsMember(flag.choices, CLI::ignore_case);
  return {[&flag](const std::string& text) { return !flag.accepts || flag.accepts(text) ? "" : "refused"; }, ""};
}

/// The flag's rule, with the error and the hint in this program's words.
CLI::Validator validator_of(const Flag& flag) {
  const auto check = [&flag, rule = rule_of(flag)](std::string& text) {
    const std::string typed = text;
    if (!rule(text).empty()) throw bad_value(flag.noun, typed, flag.wanted);
    return std::string();
  };
  return {check, ""};
}

CLI::Option* add_option(CLI::App& command, const Flag& flag, bool takes_arguments) {
  if (!flag.takes_value)
    return command.add_flag_function(flag.name, [&flag](int64_t count) { flag.turn(count > 0); }, flag.help);
  if (!flag.repeats) return command.add_option_function<std::string>(flag.name, flag.store, flag.help);
  const auto store_each = [&flag](const Strings& values) { std::ranges::for_each(values, flag.store); };
  // Or `--rocm 6 venv` would be two values.
  return command.add_option_function<Strings>(flag.name, store_each, flag.help)->allow_extra_args(!takes_arguments);
}

std::string examples_of(const Help& help) {
  std::string text;
  for (const auto& [purpose, arguments] : help.examples)
    text += fmt::format("\n  {}:\n    {}", purpose, trim(fmt::format("zludapack {} {}", help.name, arguments)));
  return (help.examples.size() == 1 ? "Example:" : "Examples:") + text;
}

void add_command(CLI::App& app, const Syntax& syntax, bool hides) {
  CLI::App& command = *app.add_subcommand(syntax.help.name, syntax.help.summary);
  command.group(syntax.group)->footer(examples_of(syntax.help));
  const bool takes_arguments = std::ranges::any_of(syntax.flags.all(), &Flag::is_argument);
  for (const Flag& flag : syntax.flags.all()) {
    CLI::Option& option = *add_option(command, flag, takes_arguments);
    if (flag.takes_value) option.type_name(flag.placeholder)->transform(validator_of(flag));
    option.required(flag.is_required);
    for (const auto& rival : flag.rivals) option.excludes(command.get_option(rival));
    // In place of CLI11's own text, which would add "Excludes: ..." to the column of names.
    option.option_text(flag.placeholder.empty() ? " " : flag.placeholder + (flag.repeats ? " ..." : ""));
    if (!flag.variable.empty()) option.group("Options that also have a variable, such as ZLUDAPACK_JSON for --json");
    if (flag.is_hidden && hides) option.group("");
  }
}

/// Not through CLI11's `envname`, which on Windows reads variables in the ANSI code page.
void read_variables(CLI::App& command, const Flags& flags) {
  for (const Flag& flag : flags.all()) {
    const auto value = flag.variable.empty() ? std::nullopt : variable(flag.variable);
    CLI::Option& option = *command.get_option(split(flag.name, ',').back());
    if (!value || option.count() > 0) continue;
    if (!flag.takes_value) {
      flag.turn(is_switched_on(flag.variable));
      continue;
    }
    try {
      option.add_result(*value)->run_callback();
    } catch (const Error&) {
      throw bad_value(flag.variable, *value, flag.wanted);
    }
  }
}

Error not_a_command(const std::string& word) {
  return usage_error(fmt::format("\"{}\" is not a command", word),
                     "`zludapack --help` lists them; options go after the command");
}

Error usage_error_of(const CLI::ParseError& error, const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    for (const CLI::Option* rival : option->get_excludes()) {
      if (option->count() == 0 || rival->count() == 0) continue;
      return usage_error(fmt::format("{} and {} cannot be used together", option->get_name(), rival->get_name()),
                         "give one of the two");
    }
  }
  const std::string text = error.what();
  if (const size_t end = text.find(": 1 required "); end != std::string::npos)
    return usage_error(text.substr(0, end) + " needs a value", "give it one, or leave it out");
  return usage_error(text,
                     fmt::format("see `zludapack {} --help`; a path with spaces needs quotes", command.get_name()));
}

size_t index_of(const std::string& name, const std::vector<Syntax>& commands) {
  const auto at = std::ranges::find(commands, name, [](const Syntax& syntax) { return syntax.help.name; });
  if (at == commands.end()) throw not_a_command(name);
  return static_cast<size_t>(at - commands.begin());
}

/// Turns `help [COMMAND]` and `[COMMAND] /?` into `[COMMAND] --help`.
Strings with_usual_help_flag(const Strings& arguments, const std::vector<Syntax>& commands) {
  if (arguments.at(0) != "help" && !contains(arguments, "/?")) return arguments;
  for (const auto& word : arguments) {
    if (word != "help" && word != "/?" && !word.starts_with('-'))
      return {commands[index_of(word, commands)].help.name, "--help"};
  }
  return {"--help"};
}

/// CLI11 checks values before it looks for `--help`, but whoever asks for help must get it.
bool asks_for_help(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return app.count("--help") > 0 || (!chosen.empty() && chosen[0]->count("--help") > 0);
}

}  // namespace

std::variant<size_t, std::string> parse_command_line(const Strings& arguments, const std::vector<Syntax>& commands) {
  CLI::App app("Runs PyTorch apps on AMD GPUs under Windows through ZLUDA, and packs ZLUDA for release.", "zludapack");
  app.allow_windows_style_options(false)->require_subcommand(1);
  app.set_version_flag("--version", fmt::format("zludapack {}", program_version()), "Print the version and exit");
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.footer("Options go after the command. `zludapack help COMMAND` lists them, with examples.\n\n" +
             examples_of(commands.at(0).help));

  const Strings words = with_usual_help_flag(arguments, commands);
  // Only for the help, since CLI11's errors do not name an option that is hidden.
  for (const Syntax& syntax : commands) add_command(app, syntax, contains(words, "--help") || contains(words, "-h"));
  try {
    app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion& version) {
    return std::string(version.what()) + "\n";
  } catch (const CLI::ParseError& error) {
    if (asks_for_help(app)) return app.help();
    if (app.get_subcommands().empty()) throw not_a_command(arguments[0]);
    throw usage_error_of(error, *app.get_subcommands()[0]);
  } catch (const Error&) {
    if (asks_for_help(app)) return app.help();
    throw;
  }
  CLI::App& command = *app.get_subcommands()[0];
  const size_t index = index_of(command.get_name(), commands);
  read_variables(command, commands[index].flags);
  return index;
}

}  // namespace zludapack::cli
