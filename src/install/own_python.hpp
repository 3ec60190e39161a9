#pragma once

// The Pythons that zludapack keeps for apps that have none, and the packages of such an app.

#include "apps/app.hpp"
#include "catalog/catalog.hpp"
#include "fetch/fetcher.hpp"
#include "install/finding.hpp"

namespace zludapack {

/// A shelf; see change/shelf.hpp.
Path user_python_folder();

/// The Python that a venv of ours borrows, if that is not there or has lost a file.
const PythonPin* lacking_python(const Environment& env, const Catalog& catalog);
void unpack_python(Disk& disk, const PythonPin& python, const Bytes& archive, Reporter& reporter);
/// Returns the size of what it removed.
uint64_t remove_python(Disk& disk, const std::string& version, Reporter& reporter);

/// Those of the app's lists of requirements that this copy has.
std::vector<Path> requirement_files(const App& app);
/// Has the pip of an unfinished venv install them, under the hook's guard. A second call goes on where one stopped.
void install_requirements(Disk& disk, const Environment& env, const App& app, const FetchSettings& network,
                          Reporter& reporter);
std::optional<Finding> find_unfinished_venv(const Environment& env);
/// A warning, if the app needs git and the PC has none.
std::optional<Finding> find_missing_git(const App& app);

}  // namespace zludapack
