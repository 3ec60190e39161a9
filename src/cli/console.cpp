#include "cli/console.hpp"

#include <utility>

namespace zludapack {
namespace {

constexpr size_t kBarWidth = 79;

/// With spaces, since not every console knows the escape sequence for it.
std::string erase_bar() { return fmt::format("\r{:{}}\r", "", kBarWidth); }

bool on_terminal() {
  static const bool terminal = is_terminal(Stream::Err);
  return terminal;
}

}  // namespace

void Console::print(std::string_view colour, std::string_view label, const std::string& line) {
  const std::scoped_lock lock(mutex_);
  const bool in_colour = !label.empty() && on_terminal() && !variable("NO_COLOR");
  write_to(Stream::Err, fmt::format("{}{}{}\n", std::exchange(bar_is_shown_, false) ? erase_bar() : "",
                                    in_colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, label) : std::string(label),
                                    wrapped(std::string(label) + printable(line), Stream::Err).substr(label.size())));
}

void Console::note(const std::string& line) {
  if (!options_.quiet) print("", "", line);
}

void Console::detail(const std::string& line) {
  if (options_.verbose) print("", "", line);
}

void Console::report(const Error& error) {
  print("31", "error: ", error.what());
  print("36", "hint: ", in_words(error.fix()));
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

}  // namespace zludapack
