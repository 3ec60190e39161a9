// The groups of options that several commands share. A command holds those that it uses, as members.
#pragma once

#include "catalog/catalog.hpp"
#include "cli/flags.hpp"
#include "fetch/fetcher.hpp"
#include "operations/workspace.hpp"

namespace zludapack::cli {

/// Every command has these.
struct OutputOptions {
  bool json = false;
  bool quiet = false;
  bool verbose = false;
  MaybeText progress;

  void declare(Flags& flags) {
    flags.toggle("--json", json, "Print the result as one JSON object").or_variable("ZLUDAPACK_JSON");
    flags.toggle("-q,--quiet", quiet, "Show no progress").or_variable("ZLUDAPACK_QUIET");
    flags.toggle("-v,--verbose", verbose, "Show more").or_variable("ZLUDAPACK_VERBOSE");
    flags.choice("--progress", progress, {"json"}, "Write progress to stderr as JSON, and take \"cancel\" from stdin");
  }
};

struct EnvironmentArgument {
  std::optional<Path> path;

  void declare(Flags& flags);
  python::Environment find() const { return python::find_environment(path); }
};

/// The options of every command that changes an environment.
struct WorkspaceOptions {
  EnvironmentArgument environment;
  bool dry_run = false;
  bool force = false;

  void declare(Flags& flags);
  operations::Workspace open(Reporter& reporter) const;
};

struct ManifestOption {
  std::optional<Path> path;

  void declare(Flags& flags);
  catalog::Catalog catalog() const;
};

void declare_gfx(Flags& flags, MaybeText& target);
void declare_torch_index(Flags& flags, MaybeText& target);
/// The backend, the card and the index.
void declare_torch_source(Flags& flags, InstallRequest& request);

struct NetworkOptions {
  std::optional<Path> cache_folder, certificates;
  bool offline = false;
  MaybeText mirror, proxy;
  std::optional<int> retries, stall_seconds;

  void declare(Flags& flags);
  fetch::FetchSettings settings() const;
  /// A dry run writes nothing, not even to the cache.
  fetch::Fetcher fetcher(Reporter& reporter, bool is_dry_run = false) const;
};

struct BuildOptions {
  MaybeText release, from;
  std::vector<int> rocm;
  std::optional<Digest> sha256;

  /// All four flags.
  void declare(Flags& flags);
  /// `--release` and `--rocm`.
  void declare_versions(Flags& flags);
  void declare_rocm(Flags& flags, std::string help);
  /// Throws a usage error if the flags name several builds, as they may for `pack` and `fetch`.
  BuildRequest one() const;
};

struct JobsOption {
  std::optional<int> jobs;

  void declare(Flags& flags);
  unsigned count() const;
};

void declare_sha256(Flags& flags, std::optional<Digest>& target, std::string help);

/// Also splits "5,6".
Strings values_of(const Strings& texts);
/// Whether a value of `--python` is a file, and not a version.
inline bool names_python_zip(const std::string& value) {
  return lower(value).ends_with(".zip") || lower(value).ends_with(".tar.gz");
}

}  // namespace zludapack::cli
