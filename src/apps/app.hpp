#pragma once

#include "catalog/profiles.hpp"
#include "python/environment.hpp"
#include "python/start_script.hpp"

namespace zludapack::apps {

/// One copy of an app that the catalogue knows, or that starts through uv.
struct App {
  catalog::Profile profile;
  Path folder;         ///< where its code is
  std::string script;  ///< as in apps/start.hpp; empty if it is not known
  Version version;     ///< empty if it does not tell
  Strings packages;    ///< those of torchvision and torchaudio that this copy seems to need
  /// The launcher calls these, and then Python unless there is a `start_script`.
  std::vector<Path> settings;
  std::optional<Path> start_script;
  std::optional<Path> uv_script;  ///< one that starts it with `uv run`
  /// Each flag that would keep it off the card, with the script that has it.
  std::vector<std::pair<std::string, Path>> off_card_flags;
  bool has_profile = false;

  const std::string& name() const { return profile.name; }
  bool brings_zluda() const { return !profile.own_zluda.empty(); }
  /// Whether its Python is to read and write text as UTF-8. An app that was written on Linux takes that for granted,
  /// and one that the catalogue knows, or that the user has set up, is known to run without it.
  bool needs_utf8(const python::Environment& env) const { return env.is_made_by_us && !has_profile; }
  /// Empty if any will do.
  Version least_torch() const;
};

/// The app in a folder that a user would drop: the folder itself, or else its one subfolder that is an app.
std::optional<App> recognise_app(const std::vector<catalog::Profile>& profiles, const Path& folder);
/// The app whose code is in this very folder. One without a profile counts if it holds Python code.
std::optional<App> app_to_give_python(const std::vector<catalog::Profile>& profiles, const Path& folder);
/// The versions of Python that an app's own files ask for, as specifiers. None if they do not say.
Strings python_specifiers_in(const Path& folder);
/// The app that runs with this Python. Nothing if there are several.
std::optional<App> recognise_app(const std::vector<catalog::Profile>& profiles, const python::Environment& env);

/// What to do for an app that has no Python yet.
Fix first_run_fix(const App& app);
/// "own-zluda", for an app that loads a ZLUDA of its own.
std::optional<Error> own_zluda_problem(const App& app);
/// "app-needs-newer-torch", if the app cannot start on `newest`, the newest torch that `card` runs.
std::optional<Error> old_torch_problem(const App& app, const Version& newest, const std::string& card);

/// The folder that the user would drop: the innermost that holds both the app and its Python.
Path launcher_folder(const App& app, const python::Environment& env);

/// Where the launcher leaves the exit code of a failure, in the environment's `.zludapack`.
inline constexpr std::string_view kExitCodeName = "exit-code.json";

/// The bytes of the launcher. It holds relative paths only, so the folder can move.
std::string launcher_text(const App& app, const python::Environment& env);

}  // namespace zludapack::apps
