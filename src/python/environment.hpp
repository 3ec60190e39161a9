#pragma once

#include "files/file_set.hpp"
#include "util/version.hpp"

namespace zludapack::python {

enum class Layout { Venv, Uv, Conda, Embedded, Plain };

/// Where a Windows Python keeps its packages, from its root. Bundles and the state always spell it so.
const RelPath& bundled_site_packages();

/// A Python installation or virtual environment. Paths are spelled as they are on disk.
struct Environment {
  Path root;
  Layout layout = Layout::Plain;
  RelPath site_packages = bundled_site_packages();
  Path python;
  Version python_version;           ///< empty if it is not known
  std::optional<RelPath> pth_file;  ///< embedded Python's `._pth`
  std::optional<Path> base;         ///< the Python that a venv was made from
  bool sees_base_packages = false;
  bool for_linux = false;
  bool is_made_by_us = false;      ///< a venv of `install --python`
  bool is_planned = false;         ///< one of those that is not there yet
  std::optional<Path> app_folder;  ///< if the user has named that, and this Python was found for it

  Path site() const { return root / site_packages; }
  bool is_venv() const { return layout == Layout::Venv || layout == Layout::Uv; }
  bool from_microsoft_store() const;
  bool has_pip() const { return is_folder(locate(site(), "pip")); }
  /// Its users have no pip, and get its files from its maker.
  bool is_shipped_app() const { return is_file(root / ".zludapack/app.json"); }
  std::string_view layout_name() const;
  /// The environment whose pip can change a file that this one imports: a venv's pip changes only the venv.
  Environment that_installs(const Path& file) const;
};

Environment open_environment(const Path& root);
/// Takes a root, its `python.exe`, or an app's folder; app_python.hpp says where an app's Python is looked for.
/// Without a name: VIRTUAL_ENV, CONDA_PREFIX, then the current folder.
Environment find_environment(const std::optional<Path>& named);

/// The user's own site-packages, unless this Python never looks there.
std::optional<Path> user_site(const Environment& env);
/// The base Python's, if this is a venv that sees its packages.
std::optional<Path> base_site(const Environment& env);
/// Every site-packages whose `.pth` files this Python runs, its own first.
std::vector<Path> site_folders(const Environment& env);

/// "3.12" from "python312.dll" or "python312._pth".
std::optional<Version> python_version_in_name(std::string_view name, std::string_view extension);

/// `python3XY._pth`, or `python._pth`, which Python reads if it lacks the other.
bool is_pth_name(std::string_view name);
/// Embedded Python runs no `.pth` file unless its `._pth` has the line `import site`.
bool imports_site(std::string_view pth_text);
/// That line would also open the user's site-packages. So the folder of this file comes first, and keeps them shut.
const FileEntry& no_user_site();
std::string with_import_site(std::string_view pth_text);

}  // namespace zludapack::python
