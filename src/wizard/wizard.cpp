#include "wizard/wizard.hpp"

#include <ranges>

#include "platform/process.hpp"
#include "platform/window.hpp"
#include "python/app_python.hpp"
#include "python/venv.hpp"
#include "util/url.hpp"

namespace zludapack::wizard {
namespace {

/// A dialog does not scroll.
constexpr size_t kMostChoices = 8;

Ending refusal_of(const assess::Assessment& assessment) {
  return {.details = report::describe_problems(assessment.besides_refusal()),
          .cause = assess::Problem::of(assessment.refusal().value())};
}

/// What else a dry run has to say belongs to the plan's page.
class ProgressAlone final : public Reporter {
 public:
  explicit ProgressAlone(Reporter& shown) : shown_(shown) {}
  void progress(const Progress& progress) override {
    // An index's page is read in a moment.
    if (!is_url(progress.label)) shown_.progress(progress);
  }

 private:
  Reporter& shown_;
};

void run_program(const Strings& command) {
  const Path program(command[0]);
  const Outcome outcome =
      run({.program = program, .arguments = {command.begin() + 1, command.end()}, .timeout = std::chrono::hours(24)});
  if (outcome.exit_code == 0) return;
  const Strings printed = split(without_secrets(outcome.output), '\n');
  throw Error(Fault::System, "pip-failed",
              fmt::format("{} failed: {}", program.name(), printed.empty() ? "" : printed.back()),
              "check your connection, and try again");
}

}  // namespace

Ending ending_with(const assess::Problems& problems, report::Lines details, std::string heading, std::string text) {
  const auto first = std::ranges::find(problems, assess::Severity::Error, &assess::Problem::severity);
  details.add(report::describe_problems(problems));
  Ending ending{std::move(heading), std::move(text), std::move(details)};
  if (first != problems.end()) ending.cause.emplace(*first).refusal.reset();
  return ending;
}

Ending Wizard::run(Path& folder) {
  return with_failure([&] { return take_steps(folder); });
}

std::optional<Ending> Wizard::follow(const std::vector<FixStep>& steps) {
  for (const auto& step : steps) {
    Ending ending = with_failure([&] {
      if (step.request) return perform(*step.request);
      work("Fixing it", [&](Reporter&) { run_program(step.command); });
      return Ending();
    });
    // These end with pages of their own.
    const bool is_final =
        step.request && &step == &steps.back() &&
        (step.request->operation == Operation::Install || step.request->operation == Operation::Uninstall);
    if (is_final || (ending.cause && (ending.cause->refusal || &step == &steps.back()))) return ending;
  }
  return std::nullopt;
}

const Option* Wizard::ask(const Page& page, bool* is_ticked) {
  while (true) {
    const Answer answer = view_.ask(page);
    if (is_ticked != nullptr) *is_ticked = answer.is_ticked;
    const auto option = std::ranges::find(page.options, answer.word, &Option::word);
    if (option == page.options.end()) return nullptr;
    if (option->steps.empty() || option->steps[0].link.empty()) return &*option;
    try_to([&] { open_on_desktop(option->steps[0].link); });
  }
}

Ending Wizard::with_failure(const std::function<Ending()>& steps) {
  Ending ending;
  if (const auto error = error_of([&] { ending = steps(); })) ending = {.cause = assess::Problem::of(*error)};
  if (ending.cause) ending.cause->fix = with_failed_request(ending.cause->fix, last_);
  return ending;
}

Ending Wizard::take_steps(Path& folder) {
  if (settings_.purpose == Purpose::Remove || (!settings_.offer && operations::is_half_removed(folder)))
    return remove_app(folder);
  if (auto ending = settings_.offer ? install_offer(folder) : std::nullopt) return *ending;
  if (!find_app(folder)) return nothing_changed();
  if (change::interrupted_command(env_.root, components::components_of({env_}))) {
    const Page page{.heading = "An earlier run was cut off here.",
                    .question = "An earlier run was cut off here. Tidy up after it, and go on?",
                    .options = {{"tidy", "Tidy up after it, and go on", "Nothing of yours is lost"}}};
    if (ask(page) == nullptr) return nothing_changed();
    work("Tidying up",
         [&](Reporter& reporter) { const operations::Workspace tidied(real_disk(), env_, {}, reporter); });
  }
  if (auto ending = answers_.request ? std::nullopt : remove_obstacle()) return *ending;
  const components::State state = components::load_state(env_.root);
  // A runtime comes installed, but for no PC in particular.
  const bool is_set_up =
      !state.steps.empty() && (!state.shipped || !state.current()->build || !state.current()->choices.hip_path.empty());
  if (answers_.request) return set_up(*answers_.request);
  if (!is_set_up || python::is_unfinished(env_) || last_.install.start) return set_up(last_);
  while (true) {
    if (auto ending = offer_choices()) return *ending;
  }
}

/// Returns false if the user leaves.
bool Wizard::find_app(Path& folder) {
  if (answers_.folder != folder) answers_ = {};
  last_ = {Operation::Install, folder, answers_.request ? answers_.request->install : settings_.request};
  while (true) {
    try {
      work("Looking at " + folder.name(), [&](Reporter&) {
        env_ = operations::environment_for(folder, last_.install, settings_.catalog);
        const components::State state = components::load_state(env_.root);
        const observe::KnownApp note = operations::note_on(
            observe::observe_environment(env_, state, settings_.catalog, std::vector<torch::InstalledPackage>()));
        name_ = title_of_app_in(env_.root).value_or(note.name);
        // One that was moved or copied still needs its SDK and its Python.
        const bool needs_stores = !state.steps.empty() || (env_.is_made_by_us && !env_.is_planned);
        if (needs_stores && windows_system_folder() && !observe::is_remembered(env_))
          try_to([&] { observe::adopt_app(real_disk(), note); });
      });
      answers_.folder = folder;
      return true;
    } catch (const python::SeveralChoices& several) {
      const std::vector<Path>& folders = *several.choices;
      std::vector<std::pair<std::string, std::string>> choices;
      for (const auto& each : folders | std::views::take(kMostChoices))
        choices.emplace_back(each.name(), each.display());
      if (choices.size() < folders.size()) choices.emplace_back("Another one", "");
      const auto chosen = choose("Which one do you mean?", choices);
      const auto named = !chosen ? std::nullopt : *chosen < kMostChoices ? folders[*chosen] : view_.ask_for_folder();
      if (!named) return false;
      last_.environment = folder = absolute(*named);
    } catch (const assess::PythonUnknown& unknown) {
      std::vector<std::pair<std::string, std::string>> versions;
      for (const auto& version : *unknown.choices)
        versions.emplace_back("Python " + version,
                              version == catalog::Profile().python.str() ? "Take this if you do not know" : "");
      const auto chosen =
          choose(fmt::format("Which Python is {} made for? Its README should say.", folder.name()), versions);
      if (!chosen) return false;
      last_.install.python = unknown.choices->at(*chosen);
    }
  }
}

std::optional<size_t> Wizard::choose(const std::string& heading,
                                     const std::vector<std::pair<std::string, std::string>>& choices) {
  Page page = choice_page(heading, choices);
  if (!view_.is_window()) page.details = {heading};
  const Option* option = ask(page);
  return option != nullptr ? std::optional<size_t>(option - page.options.data()) : std::nullopt;
}

/// Nothing, if they are to be offered again.
std::optional<Ending> Wizard::offer_choices() {
  operations::Examination found;
  uint64_t size = 0;
  work("Looking at " + name_, [&](Reporter&) {
    found = operations::examine(env_, settings_.catalog, observe::Depth::Full);
    size = observe::KnownApp{env_.root}.size();
  });
  const Page page = menu_page(found, name_, program_to_start().has_value(), size);
  const Option* option = ask(page);
  if (option == nullptr) return nothing_changed();
  const Request again{Operation::Install, env_.root, settings_.request};
  if (!option->steps.empty()) {
    auto ending = follow(option->steps);
    // Only the start check tells whether another program's command has helped.
    return ending || !found.seen.last_start || option->steps.back().command.empty() ? ending : set_up(again);
  }
  if (option->word == "start") return start();
  if (option->word == "window") return open_window();
  if (option->word == "choose") {
    last_ = {Operation::Install, env_.root};
    if (!ask_for_start(found.seen.start_candidates)) return nothing_changed();
    return last_.install.start ? std::optional(set_up(last_)) : std::nullopt;
  }
  if (option->word == "repair") return set_up(again);
  if (option->word == "test") return test({"all"});
  if (option->word == "get") return perform({Operation::Update, env_.root});
  if (option->word == "back") return perform({Operation::Rollback, env_.root});
  if (option->word == "free") return perform({Operation::Prune, env_.root});
  if (found.seen.payload.app) return remove_app(env_.root);
  // A click can slip, and setting it up again takes long.
  const Page undo = undo_page(name_, env_.is_made_by_us);
  if (view_.is_window() || env_.is_made_by_us) option = ask(undo);
  if (option == nullptr) return nothing_changed();
  return perform(
      {.operation = Operation::Uninstall, .environment = env_.root, .removes_venv = option->word == "remove"});
}

bool Wizard::ask_for_start(const Strings& candidates) {
  const Strings shown(candidates.begin(),
                      candidates.begin() + std::min<std::ptrdiff_t>(std::ssize(candidates), kMostChoices));
  const Page page = start_page(name_, shown);
  const Option* option = ask(page);
  if (option == nullptr) return false;
  answers_.has_skipped_start = option == &page.options.back();
  if (!answers_.has_skipped_start) last_.install.start = shown.at(static_cast<size_t>(option - page.options.data()));
  return true;
}

/// Asks whatever the user has not answered yet.
bool Wizard::agrees_to(std::vector<operations::InstallResult>& plans) {
  const operations::InstallResult& plan = plans[0];
  const observe::Observation& seen = plan.seen;
  const bool lacks_start = assess::has_code(plan.assessment.problems, "start-unknown") &&
                           !seen.start_candidates.empty() && !last_.install.start;
  if (lacks_start && !answers_.has_skipped_start && !ask_for_start(seen.start_candidates)) return false;
  const bool is_first = !seen.installed || (seen.installed->build && seen.installed->choices.hip_path.empty());
  bool must_ask = ((is_first || seen.is_unfinished) && !answers_.agreed_downloads) || plans.size() > 1 ||
                  (!seen.unpinned.empty() && !last_.install.allows_unpinned);
  Strings downloads = answers_.agreed_downloads.value_or(Strings());
  for (const auto& listed : plan.downloads) {
    if (contains(downloads, listed.download.label)) continue;
    downloads.push_back(listed.download.label);
    // Whoever presses the button of a fix has agreed to all but a download.
    must_ask = must_ask || listed.to_fetch != 0 || last_.install.is_auto;
  }
  // With a choice, the other may fit on the disk.
  if (plans.size() == 1) require_space(plan.space, "this");
  const bool is_fix = !is_first && !last_.install.is_auto;
  if (must_ask) {
    const Page page = is_fix ? fix_page(plan, last_)
                             : plan_page(plan, plans.size() > 1 ? &plans[1] : nullptr, name_, view_.is_window());
    const Option* option = ask(page);
    if (option == nullptr) return false;
    if (option->word == "other") {
      std::ranges::rotate(plans, plans.begin() + 1);
      return agrees_to(plans);
    }
  }
  answers_.agreed_downloads = downloads;
  if (plans.size() > 1) last_.install.backend = plan.assessment.plan.choices.backend;
  last_.install.allows_unpinned = last_.install.allows_unpinned || !seen.unpinned.empty();
  if (const auto& sdk = plan.assessment.plan.sdk_to_unpack; sdk && !last_.install.accepts_amd_terms) {
    if (ask(terms_page(*sdk->release)) == nullptr) return false;
    last_.install.accepts_amd_terms = true;
  }
  return true;
}

operations::InstallResult Wizard::run_install(const Request& request, bool is_dry_run, Reporter& reporter) const {
  operations::Workspace workspace(real_disk(), env_, {is_dry_run, request.force, true}, reporter);
  InstallRequest asked = request.install;
  // The user is asked for these, once it is known that they are needed.
  asked.accepts_amd_terms = asked.accepts_amd_terms || is_dry_run;
  asked.allows_unpinned = asked.allows_unpinned || is_dry_run;
  return operations::install(workspace, asked, settings_.catalog, fetcher(reporter, is_dry_run));
}

std::vector<operations::InstallResult> Wizard::make_plans(const Request& request) {
  std::vector<operations::InstallResult> plans;
  work("Working out what " + name_ + " needs", [&](Reporter& reporter) {
    ProgressAlone quiet(reporter);
    plans.push_back(run_install(request, true, quiet));
    for (const auto& backend : Strings(plans[0].assessment.plan.other_backends)) {
      Request other = request;
      other.install.backend = backend;
      try_to([&] {
        operations::InstallResult plan = run_install(other, true, quiet);
        if (!plan.assessment.refusal()) plans.push_back(std::move(plan));
      });
    }
  });
  if (plans.size() > 1 && plans[0].assessment.refusal()) {
    plans.erase(plans.begin());
    last_.install.backend = plans[0].assessment.plan.choices.backend;
  }
  std::ranges::stable_partition(plans, [](const auto& each) { return each.assessment.plan.is_recommended; });
  return plans;
}

Ending Wizard::set_up(Request request) {
  answers_.request = last_ = request;
  std::vector<operations::InstallResult> plans = make_plans(request);
  operations::InstallResult& result = plans[0];
  if (const auto& seen = result.seen.requirements; seen && !seen->choices.empty() && request.install.is_auto) {
    std::vector<std::pair<std::string, std::string>> lists;
    for (const auto& file : seen->choices | std::views::take(kMostChoices)) lists.emplace_back(file, "");
    const auto chosen = choose(
        fmt::format("Which list of packages is for Windows and NVIDIA? The README of {} should say.", name_), lists);
    if (!chosen) return nothing_changed();
    request.install.requirements = seen->choices[*chosen];
    return set_up(request);
  }
  if (result.assessment.refusal()) return refusal_of(result.assessment);
  if (!agrees_to(plans)) return nothing_changed();
  answers_.request = last_;
  Strings downloads;
  for (const auto& listed : result.downloads) downloads.push_back(listed.download.label);
  work(
      "Setting up " + name_,
      [&](Reporter& reporter) {
        result = run_install(last_, false, reporter);
        if (!assess::has_error(result.problems)) report::warn_of(result.problems, reporter);
      },
      downloads);
  env_.is_planned = false;
  if (result.assessment.refusal()) return refusal_of(result.assessment);
  // After a failed start check, trying again is running that again.
  if (!result.start.has_failed()) answers_ = {answers_.folder};
  if (!assess::has_error(result.problems)) return offer_first_start(result);
  report::Lines details = report::describe_change(result.change.value(), false, false);
  details.add(report::last_words(result, Operation::Uninstall));
  return ending_with(assess::root_causes(result.problems), details);
}

Ending Wizard::offer_first_start(const operations::InstallResult& result) {
  const auto program = program_to_start();
  const Page page = ready_page(result, name_, program.has_value());
  bool wants_shortcut = false;
  const Option* option = ask(page, &wants_shortcut);
  if (wants_shortcut && program) put_shortcut_on_desktop(*program);
  if (option == nullptr) return {};
  if (option->word == "start") return start();
  if (option->word == "window") return open_window();
  Ending ending = test({});
  return ending.cause || !program || assess::has_code(result.problems, "start-unknown") ? ending : start();
}

Ending Wizard::perform(const Request& request) {
  last_ = request;
  if (request.operation != Operation::Install && request.environment != env_.root)
    env_ = python::find_environment(request.environment);
  if (request.operation == Operation::Uninstall || request.operation == Operation::Rollback) answers_ = {};
  const catalog::Catalog& catalog = settings_.catalog;
  Ending ending;
  const auto change = [&](const std::string& heading, const std::function<void(operations::Workspace&)>& operation) {
    work(heading, [&](Reporter& reporter) {
      operations::Workspace workspace(real_disk(), env_, {.force = request.force}, reporter);
      operation(workspace);
    });
  };
  const auto end = [&](const operations::ChangeResult& result, const report::Lines& words,
                       const assess::Problems& problems = {}) {
    report::Lines details = report::describe_change(result, false, false);
    details.add(words);
    ending = ending_with(problems, details, "Done.", words.empty() ? "" : words[0]);
  };
  switch (request.operation) {
    case Operation::Install: {
      Request whole = request;
      whole.install.torch_index = settings_.request.torch_index;
      if (!whole.install.gfx) whole.install.gfx = settings_.request.gfx;
      return set_up(whole);
    }
    case Operation::Warm:
      return test({});
    case Operation::Doctor:
      return request.self_test_seconds ? test({"all", {}, std::chrono::seconds(*request.self_test_seconds)}) : Ending();
    case Operation::Repair:
      change("Repairing " + name_, [&](operations::Workspace& workspace) {
        const operations::RepairResult result =
            operations::repair(workspace, catalog, fetcher(workspace.reporter()), request.downloads);
        end(result.change, report::last_words(result), result.problems);
      });
      break;
    case Operation::Update:
      change("Updating " + name_, [&](operations::Workspace& workspace) {
        const operations::UpdateResult result = operations::update(workspace, {.source = {.variant = request.variant}},
                                                                   catalog, fetcher(workspace.reporter()));
        end({}, report::last_words(result, env_), result.problems);
      });
      break;
    case Operation::Rollback:
      change("Undoing the last change", [&](operations::Workspace& workspace) {
        const operations::ChangeResult result = operations::rollback(workspace);
        end(result,
            result.app ? report::Lines{name_ + " is back at " + result.app->new_version + "."} : report::Lines());
      });
      break;
    case Operation::Prune: {
      const observe::KeptPackages kept = observe::kept_for_undoing(env_, components::load_state(env_.root));
      if (!request.force && ask(prune_page(kept)) == nullptr) return nothing_changed();
      change("Deleting the old files", [&](operations::Workspace& workspace) {
        end(operations::prune(workspace), report::last_words_of_prune(kept, env_, false));
      });
      break;
    }
    case Operation::Uninstall:
      if (request.removes_app) return remove_app(env_.root);
      change("Undoing it all", [&](operations::Workspace& workspace) {
        const operations::ChangeResult result =
            request.removes_venv ? operations::remove_venv(workspace) : operations::uninstall(workspace);
        end(result, report::last_words_of_uninstall(result, env_, false));
      });
      ending.text = request.removes_venv
                        ? fmt::format("The venv {} is removed.", env_.root.display())
                        : report::torch_left_in(env_).value_or(
                              fmt::format("All that zludapack had put into {} is taken out.", env_.root.display()));
      ending.details.push_back(ending.text);
      if (std::ranges::none_of(observe::known_apps(), &observe::KnownApp::is_set_up))
        return offer_to_clear("The setup is undone. Remove the rest too?", ending);
      break;
  }
  return ending;
}

Ending Wizard::offer_to_clear(const std::string& heading, Ending so_far) {
  Reporter silent;
  const fetch::Cache cache = fetcher(silent).cache();
  std::vector<operations::StoredItem> items;
  work("Looking at what is kept", [&](Reporter&) { items = operations::unused_items(cache, settings_.catalog); });
  if (items.empty()) return so_far;
  const Page page = clearing_page(heading, items, so_far.details);
  const Option* option = ask(page);
  if (option == nullptr) return {};
  work("Removing them", [&](Reporter& reporter) {
    operations::remove_unused_items(real_disk(), cache, option->word == "forget", reporter);
  });
  return {"Done.", "The downloads are removed.", {"The downloads are removed."}};
}

Ending Wizard::test(const observe::SelfTestRequest& request) {
  operations::SelfTestResult result;
  work("Preparing your card", [&](Reporter& reporter) {
    result = operations::test_card(real_disk(), env_, request, true, settings_.catalog, reporter);
  });
  return ending_with(result.problems, report::describe_self_test(result.test), "Your card computes right answers.",
                     "It is prepared, too.");
}

Ending Wizard::start() {
  open_on_desktop(program_to_start().value().display());
  return {};
}

Ending Wizard::open_window() const {
  open_command_window(env_.root.parent(), RelPath(env_.root.name()) / "Scripts/activate.bat");
  return {};
}

/// The launcher, or a shipped app's own.
std::optional<Path> Wizard::program_to_start() const {
  if (!view_.is_window()) return std::nullopt;
  const components::State state = components::load_state(env_.root);
  std::optional<bundle::BundleIndex> index;
  // If it cannot be read, a problem says so.
  try_to([&] { index = observe::read_runtime_index(env_.root, state); });
  return index && index->app ? env_.root / (index->app->name + ".cmd") : operations::launcher_of(env_, state);
}

void Wizard::work(const std::string& heading, const std::function<void(Reporter&)>& run,
                  const Strings& downloads) const {
  const StayAwake awake;
  view_.carry_out({heading, downloads, run});
}

fetch::Fetcher Wizard::fetcher(Reporter& reporter, bool is_dry_run) const {
  fetch::FetchSettings network = settings_.network;
  network.fill_cache = !is_dry_run;
  return {real_disk(), std::move(network), reporter};
}

/// Whoever closes a window has seen that.
Ending Wizard::nothing_changed() const {
  return view_.is_window() ? Ending() : Ending{.details = {"Nothing was changed."}};
}

}  // namespace zludapack::wizard
