#pragma once

#include "report/report.hpp"

namespace zludapack::wizard {

struct Option {
  std::string word;  ///< what is typed, whole or by its first letter
  std::string label;
  std::string note;
  std::vector<FixStep> steps;  ///< what it carries out, if it is a fix
};

/// One question.
struct Page {
  std::string heading;
  Strings text;
  /// The whole account. A window folds it away under the heading and the text, and a terminal prints it in their place.
  Strings details;
  /// A terminal asks this as yes or no, and yes is the first option. Without it, it lists the options.
  std::string question;
  std::vector<Option> options;
  bool is_first_usual = true;  ///< whether Enter takes the first option, or leaves
  std::string tick_box;
  bool is_problem = false;
};

struct Answer {
  std::string word;  ///< empty to leave
  bool is_ticked = false;
};

struct Work {
  std::string heading;
  Strings downloads;  ///< their labels, to count by
  std::function<void(Reporter&)> run;
};

/// How `setup` meets its user. It knows nothing of the steps.
class View : public Interface {
 public:
  virtual Answer ask(const Page& page) = 0;
  virtual std::optional<Path> ask_for_folder() = 0;
  /// Shows its progress, lets the user stop it, and passes on what it throws.
  virtual void carry_out(const Work& work) = 0;
  /// Whether the user stays until they close it, and so can start the app or fix a problem from it.
  virtual bool is_window() const = 0;
};

/// Asks as text, and throws `Interrupted` if the input ends, or on Ctrl-C.
std::unique_ptr<View> make_terminal_view(Reporter& reporter);
/// Works on another thread, so that the window never freezes.
std::unique_ptr<View> make_window_view(std::string title);

// The wording of the wizard's pages.

/// `other` is the plan with another backend, if that can serve too.
Page plan_page(const operations::InstallResult& result, const operations::InstallResult* other, const std::string& app,
               bool is_window);
/// In place of the plan, for a fix that has something to download.
Page fix_page(const operations::InstallResult& result, const Request& request);
/// Its options are numbered from 1, and the last stands for no script.
Page start_page(const std::string& app, const Strings& candidates);
Page terms_page(const catalog::SdkRelease& release);
/// `can_start` is whether there is a program to start the app with.
Page ready_page(const operations::InstallResult& result, const std::string& app, bool can_start);
/// For an app that is set up, and whose environment takes `size`.
Page menu_page(const operations::Examination& found, const std::string& app, bool can_start, uint64_t size);
/// Headed by the cause, with a button for each fix that zludapack can carry out itself.
Page problem_page(const assess::Problem& cause);
Page undo_page(const std::string& app, bool has_own_venv);
Page prune_page(const observe::KeptPackages& kept);
Page clearing_page(const std::string& heading, const std::vector<operations::StoredItem>& items, const Strings& so_far);
/// Its options are numbered from 1.
Page choice_page(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& choices);

// `setup`: one app from its folder to its first start, by questions. No lock is held while a question waits.

enum class Purpose {
  SetUp,
  LetStart,  ///< a shipped app's launcher has found that it cannot start
  Remove,    ///< a shipped app
};

struct WizardSettings {
  InstallRequest request;
  catalog::Catalog catalog;
  fetch::FetchSettings network;
  Purpose purpose = Purpose::SetUp;
  std::optional<bundle::AppOffer> offer;  ///< if this program is an app's setup program
};

/// Where the steps have led. Nothing is in it if the user has left.
struct Ending {
  std::string heading;
  std::string text;
  report::Lines details;
  std::optional<assess::Problem> cause;  ///< why the app cannot run; with a `refusal` if the work itself failed
};

/// The first error among them, if there is one, is why the app cannot run.
Ending ending_with(const assess::Problems& problems, report::Lines details, std::string heading = "Done.",
                   std::string text = "");

/// What the user has said of a setup that has not ended well yet. It outlasts a wizard, so that none asks again.
struct Answers {
  Path folder;
  std::optional<Request> request;  ///< as the answers have completed it
  bool has_skipped_start = false;
  std::optional<Strings> agreed_downloads;  ///< their labels
};

class Wizard {
 public:
  Wizard(View& view, WizardSettings settings, Answers answers = {})
      : view_(view), settings_(std::move(settings)), answers_(std::move(answers)) {}

  const Answers& answers() const { return answers_; }

  /// The plan, the work and the first start, or the choices for an app that is set up. `folder` becomes the app's own
  /// where it held several.
  Ending run(Path& folder);
  /// Carries out the steps of a fix. Nothing, if the app is then to be looked at again.
  std::optional<Ending> follow(const std::vector<FixStep>& steps);
  /// Lists the downloads and what no app uses, and removes them if the user agrees.
  Ending offer_to_clear(const std::string& heading, Ending so_far);
  /// Null if the user leaves. An option that is a link opens that, and the page stays.
  const Option* ask(const Page& page, bool* is_ticked = nullptr);

 private:
  Ending with_failure(const std::function<Ending()>& steps);
  Ending take_steps(Path& folder);
  // For a shipped app. Nothing from these means that the usual steps follow.
  std::optional<Ending> install_offer(Path& folder);
  std::optional<Ending> remove_obstacle();
  Ending offer_first_start(const bundle::ShippedApp& app);
  Ending remove_app(const Path& folder);
  void put_shortcut_on_desktop(const Path& program) const;

  bool find_app(Path& folder);
  std::optional<size_t> choose(const std::string& heading,
                               const std::vector<std::pair<std::string, std::string>>& choices);
  std::optional<Ending> offer_choices();
  Ending set_up(Request request);
  bool ask_for_start(const Strings& candidates);
  operations::InstallResult run_install(const Request& request, bool is_dry_run, Reporter& reporter) const;
  /// One for each backend that can serve, with the recommended one first.
  std::vector<operations::InstallResult> make_plans(const Request& request);
  /// The one that the user takes comes to stand first.
  bool agrees_to(std::vector<operations::InstallResult>& plans);
  Ending offer_first_start(const operations::InstallResult& result);
  Ending perform(const Request& request);
  Ending test(const observe::SelfTestRequest& request);
  Ending start();
  Ending open_window() const;
  std::optional<Path> program_to_start() const;
  void work(const std::string& heading, const std::function<void(Reporter&)>& run, const Strings& downloads = {}) const;
  fetch::Fetcher fetcher(Reporter& reporter, bool is_dry_run = false) const;
  Ending nothing_changed() const;

  View& view_;
  WizardSettings settings_;
  Answers answers_;
  Request last_;  ///< the one that a fix may repeat or add to
  python::Environment env_;
  std::string name_;
};

/// The app that this program installs, if it is a setup program.
std::optional<bundle::AppOffer> own_offer();
/// Where that app is installed, or else is to be.
Path usual_folder_for(const bundle::AppOffer& offer);
/// Nothing unless it holds a shipped app that can be read.
std::optional<std::string> title_of_app_in(const Path& folder);

/// In a window, for the folders that were dropped on the program, if any. Returns the exit code.
int run_window(const Strings& dropped, const std::function<WizardSettings()>& read_settings);

}  // namespace zludapack::wizard
