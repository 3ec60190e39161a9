// What the window adds to the wizard: a choice among apps, and a page for each problem on the way.
#include "platform/window.hpp"
#include "util/embedded.hpp"
#include "wizard/wizard.hpp"

namespace zludapack::wizard {
namespace {

/// A dialog does not scroll.
constexpr size_t kMostApps = 6;

class Window {
 public:
  Window(const Strings& dropped, std::function<WizardSettings()> read_settings)
      : read_settings_(std::move(read_settings)) {
    for (const auto& text : dropped) {
      const Path path = absolute(typed_path(text));
      // People drop the file that they start the app with, too.
      dropped_.push_back(is_file(path) && !matches_glob("python*.exe", path.name()) ? path.parent() : path);
    }
    if (dropped_.size() == 1) folder_ = dropped_[0];
    // If it is damaged, reading the settings says so.
    std::optional<bundle::AppOffer> offer;
    try_to([&] { offer = own_offer(); });
    if (offer) folder_ = folder_ ? *folder_ / offer->name : usual_folder_for(*offer);
    if (const auto title = offer ? offer->title : folder_ ? title_of_app_in(*folder_) : std::nullopt)
      view_ = make_window_view(*title);
    wizard_ = std::make_unique<Wizard>(*view_, WizardSettings());
  }

  /// Until it ends well, or the user leaves.
  int run() {
    Ending ending = go_on();
    while (ending.cause) {
      const auto option = ask_about(ending);
      if (!option) return ending.cause->refusal ? static_cast<int>(*ending.cause->refusal) : 1;
      if (option->word == "other") choose_again();
      const auto next = option->steps.empty() ? std::nullopt : wizard_->follow(option->steps);
      ending = next ? *next : go_on();
    }
    if (!ending.heading.empty()) view_->ask({ending.heading, {ending.text}, ending.details});
    return 0;
  }

 private:
  Ending go_on() {
    Ending ending;
    const auto failure = error_of([&] {
      // Each time, since the user may have corrected a manifest.
      WizardSettings settings = read_settings_();
      catalog_ = settings.catalog;
      wizard_ = std::make_unique<Wizard>(*view_, std::move(settings), wizard_->answers());
      while (!folder_) {
        if (!choose_app()) return;
      }
      ending = wizard_->run(*folder_);
    });
    return failure ? Ending{.cause = assess::Problem::of(*failure)} : ending;
  }

  void choose_again() {
    const auto offer = own_offer();
    if (!offer) return folder_.reset();
    if (const auto place = view_->ask_for_folder()) folder_ = absolute(*place) / offer->name;
  }

  /// Returns false if the user leaves.
  bool choose_app() {
    std::vector<Path> folders = dropped_.size() > 1 ? dropped_ : std::vector<Path>();
    std::vector<std::pair<std::string, std::string>> choices;
    choices.reserve(folders.size());
    for (const auto& folder : folders) choices.emplace_back(folder.name(), folder.display());
    const auto add_known_apps = [&](Reporter&) {
      for (const auto& app : observe::known_apps()) {
        if (!app.is_set_up() || choices.size() == kMostApps) continue;
        folders.push_back(app.environment);
        choices.emplace_back(app.name, fmt::format("{} in {}", format_size(app.size()), app.folder.display()));
      }
    };
    if (folders.empty()) view_->carry_out({"Looking at your apps", {}, add_known_apps});
    choices.resize(std::min(choices.size(), kMostApps));
    Page page = choice_page("Which app do you want to run on your AMD card?", choices);
    page.text = {"zludapack sets up a PyTorch app, such as ComfyUI. It asks before it changes anything."};
    page.options.insert(page.options.begin(), {"folder", "Choose its folder", "Or drop the folder on zludapack.exe"});
    page.is_first_usual = true;
    if (is_folder(hip::user_sdk_folder().parent()))
      page.options.push_back({"kept", "See the downloads that zludapack keeps"});
    const std::string word = view_->ask(page).word;
    if (const auto number = parse_number(word)) folder_ = folders.at(*number - 1);
    if (const auto picked = word == "folder" ? view_->ask_for_folder() : std::nullopt) folder_ = absolute(*picked);
    if (word == "kept") {
      const Ending ending = wizard_->offer_to_clear("Remove the downloads?", {.text = "There is nothing to remove."});
      if (!ending.text.empty()) view_->ask({.heading = ending.text});
    }
    return !word.empty();
  }

  /// The page stays for the report.
  std::optional<Option> ask_about(const Ending& ending) {
    const assess::Problem& cause = ending.cause.value();
    Page page{.heading = "Stopped.",
              .text = {"What was downloaded or prepared so far is kept."},
              .options = {{"again", "Go on"}}};
    if (cause.refusal != Fault::Interrupted) {
      page = problem_page(cause);
      if (cause.code.topic() == Topic::Folder)
        page.options.insert(page.options.begin(), {"other", "Choose another folder"});
      page.options.push_back({"again", "Try again"});
      page.options.push_back(
          {"report", "Copy a report", "To paste where you ask for help. It has no names of your folders"});
      if (cause.refusal) page.details = report::describe_problems({cause});
      std::ranges::copy(ending.details, std::back_inserter(page.details));
    }
    const Option* option = wizard_->ask(page);
    for (; option != nullptr && option->word == "report"; option = wizard_->ask(page)) {
      copy_to_clipboard(report_on(page));
      page.options.back().note = "Copied. Paste it with Ctrl+V";
    }
    return option != nullptr ? std::optional(*option) : std::nullopt;
  }

  std::string report_on(const Page& page) {
    report::Lines lines{fmt::format("zludapack {}, in its window", program_version())};
    for (const auto& line : page.details) lines.push_back(report::without_private_parts(line));
    const auto add_examination = [&](Reporter&) {
      for (const auto& card : observe::observe_machine({}, catalog_).cards) lines.say("Card: {}", card.label());
      const operations::Examination found = operations::examine(python::find_environment(folder_.value()), catalog_);
      lines.add(report::bug_report(found.seen, assess::root_causes(found.problems)));
    };
    // There may be no Python to look at.
    error_of([&] { view_->carry_out({"Writing the report", {}, add_examination}); });
    return join(lines, "\n") + "\n";
  }

  std::function<WizardSettings()> read_settings_;
  std::unique_ptr<View> view_ = make_window_view("zludapack");
  catalog::Catalog catalog_;
  std::unique_ptr<Wizard> wizard_;
  std::vector<Path> dropped_;
  std::optional<Path> folder_;
};

}  // namespace

int run_window(const Strings& dropped, const std::function<WizardSettings()>& read_settings) {
  return Window(dropped, read_settings).run();
}

}  // namespace zludapack::wizard
