#include "cli/console.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/system.hpp"
#include "base/terminal.hpp"
#include "cli/wording.hpp"
#include "cli/wrapping.hpp"

namespace zludapack {
namespace {

constexpr size_t kBarWidth = 79;

/// With spaces, since not every console knows the escape sequence for it.
std::string erase_bar() { return fmt::format("\r{:{}}\r", "", kBarWidth); }

std::optional<double> share_of(uint64_t done, uint64_t total) {
  if (total == 0) return std::nullopt;
  return static_cast<double>(done) / static_cast<double>(total);
}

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

void Console::warn(const std::string& problem, const Remedy& remedy) {
  const std::string way = in_words(remedy);
  const std::string line =
      remedy.empty() ? problem
                     : problem + (way.starts_with("to ") || way.starts_with("if ") ? "; " : "; to mend that: ") + way;
  {
    const std::scoped_lock lock(mutex_);
    if (contains(warnings_, line)) return;
    warnings_.push_back(line);
  }
  print("33", "warning: ", line);
}

void Console::saved(const Path& root, const Strings& paths, bool is_dry_run) {
  constexpr size_t kMostShown = 10;
  if (paths.empty()) return;
  const std::scoped_lock lock(mutex_);
  saved_paths_.insert(saved_paths_.end(), paths.begin(), paths.end());
  const Path folder = root / split(paths[0], '/').front();
  saved_lines_.push_back(fmt::format("{} {} that you added or changed, in {}", is_dry_run ? "Would save" : "Saved",
                                     count_of(paths.size(), "file"), folder.display()));
  for (size_t i = 0; i < std::min(paths.size(), kMostShown); ++i)
    saved_lines_.push_back("   " + Path(paths[i].substr(paths[i].find('/') + 1)).display());
  if (paths.size() > kMostShown) saved_lines_.push_back(fmt::format("   and {} more", paths.size() - kMostShown));
}

void Console::report(const Error& error) {
  print("31", "error: ", error.what());
  print("36", "hint: ", in_words(error.remedy()));
}

void Console::progress(const std::string& label, uint64_t done, uint64_t total) {
  const std::scoped_lock lock(mutex_);
  Pace& pace = paces_[label];
  pace.mark(std::chrono::steady_clock::now(), done);
  if (is_progress_due()) show_progress(label, pace.describe(total), share_of(done, total));
}

void Console::counted(const std::string& label, size_t done, size_t total,
                      std::optional<std::chrono::duration<double>> left) {
  const std::scoped_lock lock(mutex_);
  if (is_progress_due()) show_progress(label, describe_count(done, total, left), share_of(done, total));
}

bool Console::is_progress_due() {
  const auto now = std::chrono::steady_clock::now();
  if (options_.quiet || now - last_progress_ < std::chrono::milliseconds(on_terminal() ? 100 : 5000)) return false;
  last_progress_ = now;
  return true;
}

void Console::show_progress(const std::string& label, const std::string& amount, std::optional<double> /*share*/) {
  if (!on_terminal()) {
    write_to(Stream::Err, fmt::format("{}: {}\n", printable(label), amount));
    return;
  }
  // Within 80 columns, since a line that wraps cannot be erased.
  const size_t room = kBarWidth - 2 - std::min(amount.size(), kBarWidth - 3);
  write_to(Stream::Err, fmt::format("\r{:{}}", fmt::format("{:.{}}: {}", printable(label), room, amount), kBarWidth));
  bar_is_shown_ = true;
}

void Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(bar_is_shown_, false)) write_to(Stream::Err, erase_bar());
}

}  // namespace zludapack
