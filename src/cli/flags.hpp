// A command's syntax, as plain data. parser.cpp hands it to CLI11, which is too slow to compile in every command's
// file.
#pragma once

#include <variant>

#include "change/planner.hpp"

namespace zludapack::cli {

using MaybeText = std::optional<std::string>;

/// One flag or argument. Its value is checked before it is stored.
struct Flag {
  using Store = std::function<void(const std::string&)>;
  using Test = std::function<bool(const std::string&)>;

  std::string name;         ///< "--gpu", "-o,--output", or "ENV" for an argument
  std::string placeholder;  ///< for its value, in the help
  std::string help;
  bool takes_value = true;
  Store store;                     ///< if it takes a value
  std::function<void(bool)> turn;  ///< if it does not

  std::optional<std::pair<int, int>> range;
  Strings choices;
  Test accepts;
  std::string wanted;  ///< completes "give ..." when a value is refused

  std::string noun;
  std::string variable;
  Strings rivals;
  bool is_required = false;
  bool repeats = false;
  bool is_hidden = false;

  bool is_argument() const { return !name.starts_with('-'); }

  Flag& checked(Test test, std::string what_is_wanted);
  /// What errors call it, in place of its name.
  Flag& called(std::string words);
  /// The environment variable that is read when the flag is not given.
  Flag& or_variable(std::string variable_name);
  /// `rival` must be declared first.
  Flag& excludes(std::string rival);
  Flag& required();
};

/// Declares flags, and binds each to where its value goes. `usage` is as the help shows it: "--gpu N", or "ENV".
class Flags {
 public:
  Flag& toggle(std::string_view usage, bool& target, std::string help);
  Flag& text(std::string_view usage, MaybeText& target, std::string help);
  Flag& path(std::string_view usage, std::optional<Path>& target, std::string help);
  Flag& number(std::string_view usage, std::optional<int>& target, int least, int most, std::string help);
  /// Takes any letter case, and stores the choice as it is spelled here.
  Flag& choice(std::string_view usage, MaybeText& target, Strings choices, std::string help);
  /// A value that `parse` turns into a `T`, or refuses by giving nothing.
  template <typename T, typename Parse>
  Flag& parsed(std::string_view usage, std::optional<T>& target, Parse parse, std::string wanted, std::string help) {
    Flag& flag = add(usage, std::move(help));
    flag.store = [&target, parse](const std::string& value) { target = parse(value); };
    return flag.checked([parse](const std::string& value) { return parse(value).has_value(); }, std::move(wanted));
  }

  /// These may be given several times.
  Flag& each(std::string_view usage, Flag::Store store, std::string help);
  Flag& texts(std::string_view usage, Strings& target, std::string help);
  Flag& paths(std::string_view usage, std::vector<Path>& target, std::string help);

  /// Accepts those of `others` that are not declared here, without showing, checking or storing them.
  void tolerate(const Flags& others);

  const std::deque<Flag>& all() const { return flags_; }

 private:
  Flag& add(std::string_view usage, std::string help);

  std::deque<Flag> flags_;
};

struct Example {
  std::string purpose;
  std::string arguments;  ///< what follows the command's name
};

struct Help {
  std::string name;
  std::string summary;
  std::vector<Example> examples;
};

struct Syntax {
  Help help;
  std::string group;  ///< its heading in the list of commands
  Flags flags;
};

/// An empty path is refused: an unset variable in a script must not come to mean the current folder.
bool names_a_path(const std::string& text);
Error bad_value(std::string_view flag, const std::string& text, const std::string& wanted);

/// Checks the arguments and stores their values, or throws a usage error. Returns the index of the command to run, or a
/// text to print instead if help or the version was asked for. There must be at least one argument.
std::variant<size_t, std::string> parse_command_line(const Strings& arguments, const std::vector<Syntax>& commands);

}  // namespace zludapack::cli
