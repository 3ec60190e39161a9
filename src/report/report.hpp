#pragma once

#include <fmt/format.h>

#include "operations/operations.hpp"

namespace zludapack::report {

// Words that both views use. Nothing in this folder prints.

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

// What an operation would do, or has done.

/// "ComfyUI, with Python 3.13, on an AMD Radeon RX 6600 (gfx1032)", and a line for each thing that is to be done.
/// Spaces make no columns in a dialog's font.
Lines describe_plan(const operations::InstallResult& result, bool in_columns = true);
/// Empty if every download has a hash.
std::string unpinned_in_words(const operations::InstallResult& result);
/// "This needs 14 GB of disk space, and C: has 212 GB." Empty if it needs none.
std::string space_in_words(const std::vector<SpaceNeed>& needs);

/// The changes to the files and the packages. Each operation adds its own last words.
Lines describe_change(const operations::ChangeResult& result, bool is_dry_run, bool is_verbose);
/// The step's build, with its mode where that differs from the step before.
std::string label_after(const components::Step& step, const std::optional<components::Step>& before);

/// For an install that went through: whether the app can start now, and that `undo` takes it back.
Lines last_words(const operations::InstallResult& result, Operation undo);
Lines last_words(const operations::UpdateResult& result, const python::Environment& env);
Lines last_words(const operations::RepairResult& result);
/// After an uninstall, a sentence on a torch of ours that could not be taken out.
std::optional<std::string> torch_left_in(const python::Environment& env);
Lines last_words_of_uninstall(const operations::ChangeResult& result, const python::Environment& env, bool is_dry_run);
Lines last_words_of_prune(const observe::KeptPackages& kept, const python::Environment& env, bool is_dry_run);

// What an examination or a self-test has found.

/// What is installed, and what is kept for undoing.
Lines describe_status(const operations::Examination& found);
/// The versions that a bug report needs, as one line or none.
Lines describe_versions(const observe::Observation& seen);

/// The card and each check. It leaves out those that are right, unless it `lists_all`.
Lines describe_self_test(const observe::SelfTest& test, bool lists_all = false);

/// The lines to paste into a bug report, without their paths and tokens.
Lines bug_report(const observe::Observation& seen, assess::Problems problems, const observe::SelfTest& test = {});

/// Puts what work reports into words, and keeps what belongs to its result. Each view shows them in its own way.
class Recorder : public Reporter {
 public:
  void warn(const std::string& problem, const Fix& fix = {}) override;
  void saved(const Path& root, const Strings& paths, bool is_dry_run) override;
  void progress(const Progress& progress) override;

  const Strings& warnings() const { return warnings_; }
  /// They belong to the result of whatever runs, even if that fails.
  const Strings& saved_paths() const { return saved_paths_; }
  /// One line for each folder that they were saved in, and below it the first names if it `has_names`.
  Lines saved_lines(bool has_names = true) const;

 protected:
  virtual void show_warning(const std::string& /*line*/) {}
  /// These two are called under the lock. `activity` is such as "Downloading torch", and `amount` "1.2 GB of 2.8 GB".
  virtual bool is_progress_due() { return true; }
  virtual void show_progress(const Progress& progress, const std::string& activity, const std::string& amount) = 0;

  std::mutex mutex_;

 private:
  Strings warnings_;
  Strings saved_paths_;
  std::map<Path, Strings> saved_names_;
  bool is_dry_run_ = false;
  std::map<std::pair<Phase, std::string>, Pace> paces_;
};

}  // namespace zludapack::report
