#pragma once

#include <map>

#include "platform/disk.hpp"
#include "python/environment.hpp"
#include "util/progress.hpp"

namespace zludapack {

struct PipJob {
  std::vector<Path> requirements;
  Path folder;  ///< that their relative paths start from
  Path log;
  std::map<std::string, std::optional<std::string>> variables;
};

/// Runs the environment's pip, adds what it prints to the log, and shows how far it is. If it fails, the error
/// `pip-failed` names the package.
void run_pip(Disk& disk, const Environment& env, const PipJob& job, Reporter& reporter);

}  // namespace zludapack
