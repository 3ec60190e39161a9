#pragma once

#include "python/record.hpp"
#include "util/version.hpp"

namespace zludapack::python {

/// `name-version[-build]-python-abi-platform.whl`.
struct WheelName {
  std::string package;  ///< normalised
  std::string version;
  Strings pythons;
  Strings abis;
  Strings platforms;

  static std::optional<WheelName> parse(const std::string& file_name);
  /// How well it suits that CPython on win_amd64: more is better, and nothing means not at all.
  std::optional<int> fit(const Version& python) const;
};

/// Lower case, with each run of `-`, `_` and `.` as one `-`.
std::string normalise_package(std::string_view name);

/// Each is empty where METADATA does not say.
struct WheelMetadata {
  std::string name;
  std::string version;
  std::string license;  ///< only its start, as some hold the whole text
  std::string requires_python;
  Strings requirements;
};
WheelMetadata parse_metadata(const std::string& text);
WheelMetadata read_metadata(const FileSet& wheel);
/// The normalised name of the package that a `.dist-info` folder is of.
std::string package_of_info(const std::string& folder);
/// How a RECORD names a path that is given from a Windows Python's root.
std::string record_path(const RelPath& path);
/// The other way round, with `lib/site-packages` in lower case. Empty if the path leads out of the root.
std::string path_from_root(const std::string& path);

inline constexpr std::string_view kSourceEnding = ".tar.gz";

/// A wheel's files, which are inflated as they are read. If its `name` is that of a source archive, they are those of
/// the wheel that it would build, which holds only for pure Python in a folder `src`.
FileSet open_wheel(const Bytes& wheel, const std::string& name);
/// Checks a wheel's files against its RECORD, and returns its `.dist-info` folder.
RelPath check_wheel(const FileSet& wheel, const std::string& name);
/// The files that installing the wheel gives, by their path from a Windows Python's root.
FileSet lay_out_wheel(const FileSet& wheel, const std::string& name);

/// Gives each console script of the runtime's packages a program in `Scripts` that works wherever it is unpacked: an
/// .exe if the runtime has the launcher that pip uses, and else a .cmd.
void add_console_scripts(FileSet& runtime);

}  // namespace zludapack::python
