// `setup`: one app from its folder to its first start, by questions. No lock is held while a question waits.
#pragma once

#include "operations/install.hpp"
#include "report/wording.hpp"
#include "wizard/view.hpp"

namespace zludapack::wizard {

struct WizardSettings {
  InstallRequest request;
  catalog::Catalog catalog;
  fetch::FetchSettings network;
};

/// Where the steps have led. Nothing is in it if the user has left.
struct Ending {
  std::string heading;
  std::string text;
  report::Lines details;
  std::optional<assess::Problem> cause;  ///< why the app cannot run; with a `refusal` if the work itself failed
};

class Wizard {
 public:
  Wizard(View& view, WizardSettings settings) : view_(view), settings_(std::move(settings)) {}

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
  bool find_app(Path& folder);
  std::optional<size_t> choose(const std::string& heading,
                               const std::vector<std::pair<std::string, std::string>>& choices);
  std::optional<Ending> offer_choices();
  Ending set_up(Request request);
  Ending offer_first_start(const operations::InstallResult& result);
  Ending perform(const Request& request);
  Ending test(const observe::SelfTestRequest& request);
  Ending start();
  std::optional<Path> program_to_start() const;
  void work(const std::string& heading, const std::function<void(Reporter&)>& run, const Strings& downloads = {}) const;
  fetch::Fetcher fetcher(Reporter& reporter, bool is_dry_run = false) const;
  Ending nothing_changed() const;

  View& view_;
  WizardSettings settings_;
  Request last_;  ///< the one that a fix may repeat or add to
  python::Environment env_;
  std::string name_;
};

/// In a window, for the folders that were dropped on the program, if any. Returns the exit code.
int run_window(const Strings& dropped, const std::function<WizardSettings()>& read_settings);

}  // namespace zludapack::wizard
