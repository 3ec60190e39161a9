// Words that both views use. Nothing in this folder prints.
#pragma once

#include <fmt/format.h>

#include "assess/assessment.hpp"
#include "platform/terminal.hpp"

namespace zludapack::report {

struct Lines : Strings {
  using Strings::Strings;

  template <typename... Arguments>
  void say(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
  void add(const Strings& more) { insert(end(), more.begin(), more.end()); }
};

/// With a capital and a full stop.
std::string as_sentence(std::string text);

/// "A, then B; or C", with each command quoted for the user's shell.
std::string in_words(const Fix& fix);

/// Whether the text is meant for a bug report, and so leaves out the user's name.
enum class Audience { User, Public };
std::string for_audience(std::string text, Audience audience);
std::string severity_name(assess::Severity severity);
Lines describe_problems(const assess::Problems& problems, Audience audience = Audience::User);
/// For what an operation leaves undone.
void warn_of(const assess::Problems& problems, Reporter& reporter);

/// Of a path it keeps at most the name of a program's own file, and of an address the host and the file's name.
std::string without_private_parts(std::string_view line);

/// The line broken at spaces to fit the terminal, if the stream is one. A link or a command stays whole, so that it can
/// be clicked or pasted.
std::string wrapped(const std::string& line, Stream stream);

}  // namespace zludapack::report
