#include "apps/start.hpp"

#include <fmt/format.h>

namespace zludapack::apps {
namespace {

/// For use between double quotes, where only `%` means anything once delayed expansion is off.
std::string batch_path(const std::string& path) { return replace_all(replace_all(path, "%", "%%"), "/", "\\"); }

/// A folder as the launcher in `home` names it, with a backslash at the end.
std::string from_launcher(const Path& folder, const Path& home) {
  const auto inside = folder.below(home);
  return "%~dp0" + (inside ? batch_path(*inside + "/") : "");
}

void append(Strings& lines, const Strings& more) { lines.insert(lines.end(), more.begin(), more.end()); }

/// cmd reads each line in the console's code page. The user's own files are in that one, so it has to come back.
Strings in_utf8(const Strings& lines) {
  if (std::ranges::all_of(join(lines, ""), [](unsigned char c) { return c < 0x80; })) return lines;
  Strings wrapped{R"(for /f "tokens=2 delims=:." %%c in ('chcp') do set "ZLUDAPACK_PAGE=%%c")", "chcp 65001 >nul"};
  append(wrapped, lines);
  wrapped.emplace_back("chcp %ZLUDAPACK_PAGE% >nul");
  return wrapped;
}

Strings enter(const Path& folder, const Path& home) {
  // Unlike cd, pushd takes a folder on the network.
  return in_utf8({fmt::format(R"(pushd "{}.")", from_launcher(folder, home)), "if errorlevel 1 goto failed"});
}

/// `call` expands its line twice, so the folder's name stays out of it, and the arguments wait for the second time.
Strings call_of(const Path& script, const Path& home, std::string_view arguments) {
  Strings lines = enter(script.parent(), home);
  append(lines, in_utf8({fmt::format(R"(set "ZLUDAPACK_SCRIPT={}")", batch_path(script.name()))}));
  lines.push_back(fmt::format(R"(call ".\%ZLUDAPACK_SCRIPT%"{})", arguments));
  return lines;
}

/// Python's arguments. The hook takes no notice of `-c` without that option.
std::string call_function(const std::string& start) {
  const Strings names = split(start, ':');
  return fmt::format(R"(-X zludapack_app -c "import os, sys; sys.path.insert(0, os.getcwd()); sys.argv[0] = '{0}'; )"
                     R"py(from {0} import {1}; sys.exit({2}())")py",
                     names.at(0), split(names.at(1), '.').at(0), names.at(1));
}

Strings start_python(const App& app, const python::Environment& env, const Path& home) {
  const std::string python = from_launcher(env.python.parent(), home) + batch_path(env.python.name());
  Strings lines = in_utf8({fmt::format(R"(set "ZLUDAPACK_PYTHON={}")", python),
                           fmt::format(R"(set "ZLUDAPACK_SCRIPT={}")", batch_path(app.script))});
  // A script in a subfolder imports the app's packages from the top.
  if (has_text(app.script, "/")) lines.emplace_back(R"(set "PYTHONPATH=%CD%;%PYTHONPATH%")");
  Strings words{R"("%ZLUDAPACK_PYTHON%")"};
  if (env.layout == python::Layout::Embedded) append(words, app.profile.embedded_options);
  words.push_back(is_function(app.script) ? call_function(app.script) : R"("%ZLUDAPACK_SCRIPT%")");
  // A crash has a negative code, which `if errorlevel 1` would miss.
  append(lines, {join(words, " ") + " %*", R"(if "%ERRORLEVEL%"=="0" exit /b 0)"});
  return lines;
}

}  // namespace

Path launcher_folder(const App& app, const python::Environment& env) {
  Path folder = app.folder;
  while (!env.python.below(folder) && folder.parent() != folder) folder = folder.parent();
  return folder;
}

std::string launcher_text(const App& app, const python::Environment& env) {
  const Path home = launcher_folder(app, env);
  Strings lines{"@echo off",
                "rem Made by zludapack, and removed by its uninstall. Arguments are passed on to the app.",
                "setlocal EnableExtensions DisableDelayedExpansion",
                R"(set "UV_NO_SYNC=1")",
                R"(set "ZLUDAPACK_LAUNCHED=1")",
                "set ZLUDAPACK_ARGUMENTS=%*"};
  if (app.needs_utf8(env)) lines.emplace_back(R"(if not defined PYTHONUTF8 set "PYTHONUTF8=1")");
  append(
      lines,
      in_utf8({fmt::format(R"(set "ZLUDAPACK_EXIT={}.zludapack\{}")", from_launcher(env.root, home), kExitCodeName)}));
  lines.emplace_back(R"(if exist "%ZLUDAPACK_EXIT%" del "%ZLUDAPACK_EXIT%")");
  for (const auto& file : app.settings) append(lines, call_of(file, home, ""));
  const std::string scripts = env.is_venv() ? "" : from_launcher(env.root / "Scripts", home) + ";";
  append(lines, in_utf8({fmt::format(R"(set "PATH={};{}%PATH%")", from_launcher(env.python.parent(), home), scripts)}));
  const Strings keep_code{R"(set "ZLUDAPACK_CODE=%ERRORLEVEL%")",
                          R"(echo {"format": 1, "code": %ZLUDAPACK_CODE%}>"%ZLUDAPACK_EXIT%")"};
  if (app.start_script) {
    append(lines, call_of(*app.start_script, home, " %%ZLUDAPACK_ARGUMENTS%%"));
    lines.emplace_back(R"(if "%ERRORLEVEL%"=="0" exit /b 0)");
    append(lines, keep_code);
    lines.emplace_back("exit /b %ZLUDAPACK_CODE%");
  } else if (app.script.empty()) {
    append(lines, enter(app.folder, home));
    append(lines, {"echo In this window, python is the app's own. Type what its README says to start it.",
                   R"("%ComSpec%" /k)", "exit /b 0"});
  } else {
    append(lines, enter(app.folder, home));
    append(lines, start_python(app, env, home));
  }
  lines.emplace_back(":failed");
  append(lines, keep_code);
  append(lines,
         {"echo The app stopped with code %ZLUDAPACK_CODE%. To look for the cause, drop its folder on zludapack.exe.",
          "pause", "exit /b %ZLUDAPACK_CODE%"});
  return join(lines, "\r\n") + "\r\n";
}

}  // namespace zludapack::apps
