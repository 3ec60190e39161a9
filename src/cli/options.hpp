#pragma once

#include <optional>

#include "base/text.hpp"

namespace zludapack {

using MaybeText = std::optional<std::string>;

/// The command line as it was typed, with the variables that stand in for flags.
struct Options {
  std::string command;
  MaybeText target;  ///< the first argument: an environment, a file, a URL or an action
  MaybeText folder;  ///< the second

  bool json = false;
  bool quiet = false;
  bool verbose = false;
  bool offline = false;
  MaybeText manifest, cache_dir, mirror, proxy, cacert, retries, timeout;

  MaybeText release, from, sha256;
  Strings rocm;

  bool dry_run = false;
  bool force = false;
  bool hook = false;
  bool no_hook = false;
  bool no_rocblas = false;
  bool upgrade = false;
  bool ignore_compatibility = false;
  MaybeText mode, hip_path, gpu, rocblas;

  bool probe = false;
  bool all_targets = false;
  bool check = false;
  MaybeText probe_timeout, shell;

  MaybeText output, base, lock, quality, jobs, cell, config, exclude, split, repository, commit;
  Strings python, formats, wheels, exclude_files;
};

/// Throws a usage error. Returns a text to print instead, if help or the version was asked for.
MaybeText parse_command_line(const Strings& arguments, Options& options);
/// What to tell someone who started the program with no command.
std::string getting_started();

}  // namespace zludapack
