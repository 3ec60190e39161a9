#pragma once

#include "platform/disk.hpp"
#include "python/environment.hpp"
#include "util/progress.hpp"

namespace zludapack::python {

/// The files of a Python's archive, from the folder that holds `python.exe`.
FileSet load_python_archive(const Bytes& archive, const std::string& name);

/// Writes a planned venv with pip, as `python -m venv` would. It appears whole or not at all.
void make_venv(Disk& disk, const Environment& venv, bool awaits_requirements);
/// What `make_venv` has written there, as far as its Python still shows that.
std::vector<FileRecord> files_of_new_venv(const Environment& venv);

inline constexpr std::string_view kPipLogName = "zludapack-pip.log";
/// The file that a venv of ours has until pip has installed the app's requirements there.
inline constexpr std::string_view kUnfinishedName = "zludapack-unfinished.txt";
inline constexpr std::string_view kUnfinishedText =
    "The app's packages are not all installed yet. Drop the app's folder on zludapack.exe to go on.\r\n";
bool is_unfinished(const Environment& env);

struct PipJob {
  std::vector<Path> requirements;
  Path folder;  ///< that their relative paths start from
  Path log;
  std::map<std::string, std::optional<std::string>> variables;
};

/// Runs the environment's pip, adds what it prints to the log, and shows how far it is. If it fails, the error
/// `pip-failed` names the package.
void run_pip(Disk& disk, const Environment& env, const PipJob& job, Reporter& reporter);

}  // namespace zludapack::python
