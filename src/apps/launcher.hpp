#pragma once

#include "apps/app.hpp"
#include "python/start_script.hpp"

namespace zludapack::apps {

/// The folder that the user would drop: the innermost that holds both the app and its Python.
Path launcher_folder(const App& app, const python::Environment& env);

/// The bytes of the launcher. It holds relative paths only, so the folder can move.
std::string launcher_text(const App& app, const python::Environment& env);

}  // namespace zludapack::apps
