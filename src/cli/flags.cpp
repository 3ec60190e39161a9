#include "cli/flags.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"

namespace zludapack::cli {

Flag& Flag::checked(Test test, std::string what_is_wanted) {
  accepts = std::move(test);
  wanted = std::move(what_is_wanted);
  return *this;
}

Flag& Flag::called(std::string words) {
  noun = std::move(words);
  return *this;
}

Flag& Flag::or_variable(std::string variable_name) {
  variable = std::move(variable_name);
  return *this;
}

Flag& Flag::excludes(std::string rival) {
  rivals.push_back(std::move(rival));
  return *this;
}

Flag& Flag::required() {
  is_required = true;
  return *this;
}

Flag& Flags::add(std::string_view usage, std::string help) {
  const Strings words = split(usage, ' ');
  return flags_.emplace_back(Flag{.name = words.at(0),
                                  .placeholder = words.size() > 1 ? words[1] : "",
                                  .help = std::move(help),
                                  .noun = split(words[0], ',').back()});
}

Flag& Flags::toggle(std::string_view usage, bool& target, std::string help) {
  Flag& flag = add(usage, std::move(help));
  flag.takes_value = false;
  flag.turn = [&target](bool is_on) { target = is_on; };
  return flag;
}

Flag& Flags::text(std::string_view usage, MaybeText& target, std::string help) {
  Flag& flag = add(usage, std::move(help));
  flag.store = [&target](const std::string& value) { target = value; };
  return flag;
}

Flag& Flags::path(std::string_view usage, std::optional<Path>& target, std::string help) {
  Flag& flag = add(usage, std::move(help));
  flag.store = [&target](const std::string& value) { target = typed_path(value); };
  return flag.checked(names_a_path, "a path");
}

Flag& Flags::number(std::string_view usage, std::optional<int>& target, int least, int most, std::string help) {
  Flag& flag = add(usage, std::move(help));
  flag.store = [&target](const std::string& value) { target = std::stoi(value); };
  flag.range = {least, most};
  flag.wanted = fmt::format("a whole number from {} to {}", least, most);
  return flag;
}

Flag& Flags::choice(std::string_view usage, MaybeText& target, Strings choices, std::string help) {
  Flag& flag = text(usage, target, std::move(help));
  if (!flag.is_argument()) flag.placeholder = join(choices, "|");
  flag.wanted = "one of " + join(choices, ", ");
  flag.choices = std::move(choices);
  return flag;
}

Flag& Flags::each(std::string_view usage, Flag::Store store, std::string help) {
  Flag& flag = add(usage, std::move(help));
  flag.store = std::move(store);
  flag.repeats = true;
  return flag;
}

Flag& Flags::texts(std::string_view usage, Strings& target, std::string help) {
  const auto store = [&target](const std::string& value) { target.push_back(value); };
  return each(usage, store, std::move(help));
}

Flag& Flags::paths(std::string_view usage, std::vector<Path>& target, std::string help) {
  const auto store = [&target](const std::string& value) { target.push_back(typed_path(value)); };
  return each(usage, store, std::move(help)).checked(names_a_path, "a path");
}

void Flags::tolerate(const Flags& others) {
  for (const Flag& other : others.flags_) {
    if (std::ranges::find(flags_, other.name, &Flag::name) != flags_.end()) continue;
    Flag& flag = add(other.name, "");
    flag.is_hidden = true;
    flag.takes_value = other.takes_value;
    flag.store = [](const std::string&) {};
    flag.turn = [](bool) {};
  }
}

bool names_a_path(const std::string& text) { return !typed_path(text).empty(); }

Error bad_value(std::string_view flag, const std::string& text, const std::string& wanted) {
  return usage_error(fmt::format("{} cannot be \"{}\"", flag, text), "give " + wanted);
}

}  // namespace zludapack::cli
