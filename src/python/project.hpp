// What a folder of Python code says about the packages that it needs. uv reads the requirements themselves.
#pragma once

#include <map>
#include <set>

#include "platform/files.hpp"

namespace zludapack::python {

/// The files that may list the app's packages for Windows, by their paths from its folder. One, if that is clear.
Strings requirement_files_in(const Path& folder);
/// Whether there is Python code in the folder or a little below it, outside any environment.
bool holds_code(const Path& folder);
/// Whether the code is meant to be installed as a package, as `pip install -e .` does.
bool is_package(const Path& folder);
/// The top modules that the code imports with no condition.
std::set<std::string> modules_imported_in(const Path& folder);
/// Whether any of these stands anywhere in the code.
bool code_mentions(const Path& folder, const Strings& texts);
/// The git submodules that have no files, as in a ZIP from GitHub.
Strings empty_submodules_in(const Path& folder);

/// The lines of these files and of the .txt files that they name, without comments, by their paths from the folder.
std::map<std::string, std::string> requirement_texts(const Path& folder, const Strings& files);

}  // namespace zludapack::python
