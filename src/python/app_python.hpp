#pragma once

// Where an app keeps its Python:
//
//   in its folder            ComfyUI\venv, or ComfyUI_windows_portable\python_embeded
//   two folders down         Forge\system\python, or ComfyUI_windows_portable\ComfyUI\venv
//   beside its code          ..\python_embeded and ..\system\python, or any that a start script there names with it

#include "python/environment.hpp"

namespace zludapack {

/// The root of each Python that the app in this folder may run with. None is a neighbour's.
std::vector<Path> pythons_of_app(const Path& folder);

/// The folders in one that this user may read. An app's folder can hold others that are closed.
std::vector<Path> open_subfolders(const Path& folder);

}  // namespace zludapack
