// How the app's last start went wrong. Two files in `.zludapack` tell that, and both are JSON of format 1:
//
//   last-start.json   from the hook or the start check: `by` ("app" or "check"), the `error` as one line, and the
//                     `places` that led to it, outermost first
//   exit-code.json    from the launcher: the `code`
//
// They are only notes. One that cannot be read counts as absent, and the next start or change removes them.
#pragma once

#include "apps/app.hpp"
#include "platform/disk.hpp"
#include "util/json.hpp"
#include "util/progress.hpp"

namespace zludapack::observe {

struct StartFailure {
  std::string error;
  Strings places;
  bool is_of_check = false;
  /// Only an exit code is known, and one that the app may have chosen itself.
  bool is_plain_exit = false;
};

/// Passes over one that is absent, damaged or of another format.
void read_note(const Path& file, const std::function<void(const Json&)>& read);

std::optional<StartFailure> read_last_start(const Path& root);
void write_failed_check(Disk& disk, const Path& root, const StartFailure& failure);
void forget_last_start(Disk& disk, const Path& root);

/// An import may have ZLUDA compile some kernels.
inline constexpr std::chrono::seconds kStartCheckLimit{900};

struct StartCheck {
  enum class Verdict { NotRun, Passed, Failed, Unsure };
  Verdict verdict = Verdict::NotRun;
  StartFailure failure;  ///< or why it is unsure
};

/// Runs installer/hook/check in the app's Python. The app must have a `script`.
StartCheck run_start_check(Disk& disk, const python::Environment& env, const apps::App& app, std::chrono::seconds limit,
                           Reporter& reporter);

}  // namespace zludapack::observe
