#include "cli/window_view.hpp"

#include <future>
#include <mutex>

#include "base/interrupt.hpp"
#include "base/window.hpp"
#include "cli/console.hpp"

namespace zludapack {
namespace {

/// Shorter work needs no window of its own, which would only flash.
constexpr std::chrono::milliseconds kQuickWork{400};
/// A dialog does not scroll.
constexpr size_t kMostDetails = 24;

std::string paragraphs(const Strings& lines, std::string_view separator) {
  Strings shown;
  for (const auto& line : lines) shown.push_back(printable(line));
  return trim(join(shown, separator));
}

/// Keeps the latest progress, for the window's thread to fetch.
class ProgressKeeper final : public Console {
 public:
  explicit ProgressKeeper(Strings steps) : Console(quiet()), steps_(std::move(steps)) {}

  DialogProgress latest() {
    const std::scoped_lock lock(mutex_);
    return latest_;
  }

 private:
  static const OutputOptions& quiet() {
    static const OutputOptions options{.quiet = true};
    return options;
  }

  bool is_progress_due() override { return true; }

  void show_progress(const std::string& label, const std::string& amount, std::optional<double> share) override {
    const auto step = std::ranges::find_if(steps_, [&](const std::string& name) { return label.ends_with(name); });
    if (step != steps_.end() && !contains(begun_, *step)) begun_.push_back(*step);
    const std::string count = step == steps_.end() ? "" : fmt::format(" ({} of {})", begun_.size(), steps_.size());
    const std::scoped_lock lock(mutex_);
    // A full bar that stands still looks like a hang.
    latest_ = {printable(label) + count + "\n" + amount, share < 1 ? share : std::nullopt};
  }

  Strings steps_, begun_;
  std::mutex mutex_;
  DialogProgress latest_{"Please wait.\n "};
};

}  // namespace

Answer WindowView::ask(const Page& page) {
  Strings text = page.text;
  if (!saved_.empty()) text.push_back(saved_[0] + ".");
  Strings details = std::exchange(saved_, {});
  details.insert(details.end(), page.details.begin(), page.details.end());
  for (const auto& warning : std::exchange(warnings_, {})) details.push_back("warning: " + warning);
  if (details.size() > kMostDetails) {
    details[kMostDetails - 1] = fmt::format("and {} more lines", details.size() - kMostDetails + 1);
    details.resize(kMostDetails);
  }
  Dialog dialog{.heading = printable(page.heading),
                .text = paragraphs(text, "\n\n"),
                .details = paragraphs(details, "\n"),
                .tick_box = page.tick_box,
                .is_problem = page.is_problem};
  for (const auto& option : page.options) dialog.buttons.emplace_back(printable(option.label), printable(option.note));
  if (page.is_first_usual && !page.options.empty()) dialog.usual = 0;
  const DialogAnswer answer = show_dialog(dialog);
  return {answer.button ? page.options.at(*answer.button).word : "", answer.is_ticked};
}

std::optional<Path> WindowView::ask_for_folder() { return pick_folder("Choose your app's folder"); }

Reply WindowView::carry_out(const Work& work) {
  ProgressKeeper keeper(work.steps);
  std::future<Reply> result = std::async(std::launch::async, [&] { return work.run(keeper); });
  bool is_cancelled = false;
  const auto poll = [&] {
    DialogProgress now = is_cancelled ? DialogProgress{"Stopping.\n "} : keeper.latest();
    now.has_ended = result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    return now;
  };
  const auto cancel = [&] {
    is_cancelled = true;
    request_interrupt();
  };
  if (result.wait_for(kQuickWork) != std::future_status::ready)
    show_dialog({.heading = printable(work.heading), .text = poll().text, .poll = poll, .cancel = cancel});
  result.wait();
  clear_interrupt();
  saved_.insert(saved_.end(), keeper.saved_lines().begin(), keeper.saved_lines().end());
  warnings_ = keeper.warnings();
  return result.get();
}

}  // namespace zludapack
