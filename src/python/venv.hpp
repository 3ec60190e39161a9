#pragma once

#include "platform/disk.hpp"
#include "python/environment.hpp"

namespace zludapack::python {

/// The files of a Python's archive, from the folder that holds `python.exe`.
FileSet load_python_archive(const Bytes& archive, const std::string& name);

/// Writes a planned venv with pip, as `python -m venv` would. It appears whole or not at all, and is unfinished.
void make_venv(Disk& disk, const Environment& venv);
/// What `make_venv` and uv have written there, as far as its Python still shows that.
std::vector<FileRecord> files_of_new_venv(const Environment& venv);

/// A venv that 0.1.0 made has this log.
inline constexpr std::string_view kPipLogName = "zludapack-pip.log";
/// The file that a venv of ours has while its packages are not all installed.
inline constexpr std::string_view kUnfinishedName = "zludapack-unfinished.txt";
inline constexpr std::string_view kUnfinishedText =
    "The app's packages are not all installed yet. Drop the app's folder on zludapack.exe to go on.\r\n";
bool is_unfinished(const Environment& env);

}  // namespace zludapack::python
