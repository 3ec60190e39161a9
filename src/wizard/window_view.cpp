#include <utility>

#include "platform/window.hpp"
#include "wizard/wizard.hpp"

namespace zludapack::wizard {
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
class ProgressKeeper final : public report::Recorder {
 public:
  explicit ProgressKeeper(Strings downloads) : downloads_(std::move(downloads)) {}

  DialogProgress latest() {
    const std::scoped_lock lock(mutex_);
    return latest_;
  }

 private:
  void show_progress(const Progress& progress, const std::string& activity, const std::string& amount) override {
    const bool is_counted = contains(downloads_, progress.label);
    if (is_counted) begun_.insert(progress.label);
    latest_ = {activity + (is_counted ? fmt::format(" ({} of {})", begun_.size(), downloads_.size()) : "") + "\n" +
               amount};
    // A full bar that stands still looks like a hang.
    if (progress.done < progress.total)
      latest_.share = static_cast<double>(progress.done) / static_cast<double>(progress.total);
  }

  Strings downloads_;
  std::set<std::string> begun_;
  DialogProgress latest_{"Please wait.\n "};
};

class WindowView final : public View {
 public:
  explicit WindowView(std::string title) : title_(std::move(title)) {}

  Answer ask(const Page& page) override {
    Strings text = page.text;
    for (const auto& line : std::exchange(saved_folders_, {})) text.push_back(line + ".");
    Strings details = std::exchange(saved_, {});
    details.insert(details.end(), page.details.begin(), page.details.end());
    for (const auto& warning : std::exchange(warnings_, {})) details.push_back("warning: " + warning);
    if (details.size() > kMostDetails) {
      details[kMostDetails - 1] = fmt::format("and {} more lines", details.size() - kMostDetails + 1);
      details.resize(kMostDetails);
    }
    Dialog dialog{.title = title_,
                  .heading = printable(page.heading),
                  .text = paragraphs(text, "\n\n"),
                  .details = paragraphs(details, "\n"),
                  .tick_box = page.tick_box,
                  .is_problem = page.is_problem};
    for (const auto& option : page.options)
      dialog.buttons.emplace_back(printable(option.label), printable(option.note));
    if (page.is_first_usual && !page.options.empty()) dialog.usual = 0;
    const DialogAnswer answer = show_dialog(dialog);
    return {answer.button ? page.options.at(*answer.button).word : "", answer.is_ticked};
  }

  std::optional<Path> ask_for_folder() override { return pick_folder("Choose your app's folder"); }

  void carry_out(const Work& work) override {
    ProgressKeeper keeper(work.downloads);
    std::future<void> result = std::async(std::launch::async, [&] { work.run(keeper); });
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
      show_dialog(
          {.title = title_, .heading = printable(work.heading), .text = poll().text, .poll = poll, .cancel = cancel});
    result.wait();
    clear_interrupt();
    saved_.add(keeper.saved_lines());
    saved_folders_.add(keeper.saved_lines(false));
    warnings_ = keeper.warnings();
    result.get();
  }

  bool is_window() const override { return true; }

 private:
  std::string title_;
  /// The next page tells of the files that were saved, and has the warnings among its details.
  report::Lines saved_, saved_folders_;
  Strings warnings_;
};

}  // namespace

std::unique_ptr<View> make_window_view(std::string title) { return std::make_unique<WindowView>(std::move(title)); }

}  // namespace zludapack::wizard
