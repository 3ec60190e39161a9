#pragma once

// Where an app keeps its Python:
//
//   in its folder            ComfyUI\venv, or ComfyUI_windows_portable\python_embeded
//   two folders down         Forge\system\python, or ComfyUI_windows_portable\ComfyUI\venv
//   beside its code          ..\python_embeded and ..\system\python, or any that a start script there names with it
//   where a script says      at any depth in its folder, or anywhere through VENV_DIR

#include "error/error.hpp"
#include "python/environment.hpp"

namespace zludapack::python {

/// A folder does not tell which app or which Python is meant.
class SeveralChoices : public Error {
 public:
  SeveralChoices(std::string_view noun, const Path& folder, const std::vector<Path>& paths, const Fix& advice);

  std::shared_ptr<const std::vector<Path>> choices;
};

/// The names that a venv of ours has: the second where the first was taken.
inline constexpr std::array<std::string_view, 2> kOwnVenvNames{"venv", "venv-zluda"};
/// The script that an app without a profile starts with, going by the usual names.
std::optional<std::string> usual_script_in(const Path& folder);
/// The folders of the apps that a dropped folder holds: itself, or else those one or two levels down.
std::vector<Path> apps_in(const Path& folder);

/// Whether the app's own start scripts lead to this Python.
bool starts_by_script_with(const Path& app, const Path& root);
/// The root of each Python that the app in this folder may run with. None is a neighbour's.
std::vector<Path> pythons_of_app(const Path& folder);

/// Those among the apps of one folder for which `root` is such a Python.
std::vector<Path> apps_that_run_with(const Path& root, std::vector<Path> siblings);

/// The folders in one that this user may read. An app's folder can hold others that are closed.
std::vector<Path> open_subfolders(const Path& folder);

}  // namespace zludapack::python
