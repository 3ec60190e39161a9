#include "cli/window.hpp"

#include "base/embedded.hpp"
#include "base/process.hpp"
#include "base/user_paths.hpp"
#include "base/window.hpp"
#include "cli/bug_report.hpp"
#include "cli/course.hpp"
#include "cli/course_pages.hpp"
#include "cli/dispatch.hpp"
#include "cli/problem_page.hpp"
#include "cli/setup.hpp"
#include "cli/window_view.hpp"
#include "cli/wording.hpp"
#include "doctor/doctor.hpp"
#include "install/known_apps.hpp"

namespace zludapack {
namespace {

/// A dialog does not scroll.
constexpr size_t kMostApps = 6;

/// Runs the course until it ends well or the user leaves, with a page for each problem on the way.
class Window {
 public:
  explicit Window(const Strings& dropped) {
    for (const auto& text : dropped) {
      const Path path = absolute(typed_path(text));
      // People drop the file that they start the app with, too.
      dropped_.push_back(is_file(path) && !matches_glob("python*.exe", path.name()) ? path.parent() : path);
    }
    if (dropped_.size() == 1) folder_ = dropped_[0];
  }

  int run() {
    Reply reply = go_on();
    while (reply.error || reply.found_problem) {
      const ProblemPage problem = problem_page(reply);
      const std::string word = answer_to(problem, reply);
      if (word.empty()) return reply.error ? static_cast<int>(reply.error->fault()) : 1;
      if (word == "other") folder_.reset();
      reply = problem.ways.contains(word) ? reply_of([&] { return follow(problem.ways.at(word)); }) : go_on();
    }
    if (!reply.lines.empty()) {
      const bool is_test = reply.json.contains("probe");
      view_.ask({.heading = is_test ? "Your card computes right answers." : "Done.",
                 .text = {is_test ? "It is prepared, too." : summary_of(reply)},
                 .details = reply.lines});
    }
    return 0;
  }

 private:
  static std::string summary_of(const Reply& reply) {
    const auto last = std::ranges::find_if(reply.lines.rbegin(), reply.lines.rend(),
                                           [](const std::string& line) { return !line.starts_with("To undo"); });
    return last != reply.lines.rend() ? *last : "";
  }

  Reply go_on() {
    return reply_of([&] {
      const CourseSettings settings = settings_from_variables();
      while (!folder_) {
        if (!choose_app(settings)) return Reply();
      }
      return run_course(view_, *folder_, settings);
    });
  }

  /// Returns false if the user leaves.
  bool choose_app(const CourseSettings& settings) {
    std::vector<Path> folders = dropped_.size() > 1 ? dropped_ : std::vector<Path>();
    std::vector<std::pair<std::string, std::string>> choices;
    choices.reserve(folders.size());
    for (const auto& folder : folders) choices.emplace_back(folder.name(), folder.display());
    for (const auto& app : folders.empty() ? known_apps() : std::vector<KnownApp>()) {
      if (!app.is_set_up()) continue;
      folders.push_back(app.environment);
      choices.emplace_back(app.name, "Set up in " + app.folder.display());
    }
    choices.resize(std::min(choices.size(), kMostApps));
    Page page = choice_page("Which app do you want to run on your AMD card?", choices);
    page.text = {"zludapack sets up a PyTorch app, such as ComfyUI. It asks before it changes anything."};
    page.options.insert(page.options.begin(), {"folder", "Choose its folder", "Or drop the folder on zludapack.exe"});
    page.is_first_usual = true;
    if (is_folder(user_sdk_folder().parent()))
      page.options.push_back({"kept", "See the downloads that zludapack keeps"});
    const std::string word = view_.ask(page).word;
    if (const auto number = parse_number(word)) folder_ = folders.at(*number - 1);
    if (const auto picked = word == "folder" ? view_.ask_for_folder() : std::nullopt) folder_ = absolute(*picked);
    if (word == "kept") {
      const Reply result =
          offer_to_clear(view_, settings, "Remove the downloads?", {.lines = {"There is nothing to remove."}});
      if (!result.lines.empty()) view_.ask({.heading = result.lines.back()});
    }
    return !word.empty();
  }

  /// The page stays for a link, and for the report.
  std::string answer_to(const ProblemPage& problem, const Reply& reply) {
    Page page = problem.page;
    if (reply.error && contains(Strings{"no-environment", "not-found", "own-zluda", "usage"}, reply.error->code()))
      page.options.insert(page.options.begin(), {"other", "Choose another folder"});
    while (true) {
      std::string word = view_.ask(page).word;
      if (word == "report") {
        copy_to_clipboard(report_on(problem.page));
        page.options.back().note = "Copied. Paste it with Ctrl+V";
      } else if (problem.ways.contains(word) && !problem.ways.at(word)[0].link.empty()) {
        try_to([&] { open_on_desktop(problem.ways.at(word)[0].link); });
      } else {
        return word;
      }
    }
  }

  std::string report_on(const Page& page) {
    Strings lines{fmt::format("zludapack {}, in its window", program_version())};
    for (const auto& line : page.details) lines.push_back(without_paths(line));
    const auto examine = [&](Reporter&) {
      const Environment env = find_environment(folder_.value());
      return Reply{.lines = bug_report(env, diagnose(env, settings_from_variables().catalog), {})};
    };
    // There may be no Python to look at.
    const Reply more = reply_of([&] { return view_.carry_out({"Writing the report", {}, examine}); });
    lines.insert(lines.end(), more.lines.begin(), more.lines.end());
    return join(lines, "\n") + "\n";
  }

  Reply follow(const std::vector<Action>& way) {
    for (const auto& action : way) {
      advise_other_flags_for({}, action.command);
      Reply reply =
          view_.carry_out({"Mending it", {}, [&](Reporter& reporter) { return run_action(action, reporter); }});
      if (reply.error) return reply;
      // That was the undo which the user had asked for, and no step towards setting it up.
      if (contains(action.command, "uninstall") && contains(action.command, "--force"))
        return after_undoing(view_, settings_from_variables(), folder_.value(), reply);
    }
    return go_on();
  }

  static Reply run_action(const Action& action, Reporter& reporter) {
    const Strings arguments(action.command.begin() + 1, action.command.end());
    OutputOptions output;
    if (action.command[0] == "zludapack") return dispatch(arguments, output, reporter);
    const Path program(action.command[0]);
    const Outcome outcome =
        zludapack::run({.program = program, .arguments = arguments, .timeout = std::chrono::hours(24)});
    if (outcome.exit_code == 0) return {};
    const Strings printed = split(outcome.output, '\n');
    throw Error(Fault::System, "system",
                fmt::format("{} failed: {}", program.name(), printed.empty() ? "" : printed.back()),
                "check your connection, and try again");
  }

  WindowView view_;
  std::vector<Path> dropped_;
  std::optional<Path> folder_;
};

}  // namespace

int run_window(const Strings& dropped) { return Window(dropped).run(); }

}  // namespace zludapack
