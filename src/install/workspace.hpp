#pragma once

#include "base/disk.hpp"
#include "base/reporter.hpp"
#include "install/planner.hpp"

namespace zludapack {

struct ChangeOptions {
  bool dry_run = false;
  bool force = false;
};

/// What a command did, or with `dry_run` would do.
struct ChangeResult {
  Plan plan;
  std::optional<Step> before;
  std::optional<Step> after;
};

/// An environment that this run may change: locked, recovered, and with its state read.
/// Where there is no state, nothing is written until `lock` is called, and nothing stays unless a change is made.
class Workspace {
 public:
  Workspace(Disk& disk, Environment env, ChangeOptions options, Reporter& reporter);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Environment& env() const { return env_; }
  const State& state() const { return state_; }
  Reporter& reporter() const { return reporter_; }

  void lock();
  /// Starts hashing those of torch's DLLs that the next change is likely to displace.
  void expect_to_replace(const std::vector<AliasRule>& aliases);
  /// Plans the way to the goal, and unless this is a dry run, takes it.
  ChangeResult change_to(const Goal& goal);

 private:
  void acquire();
  void release() noexcept;

  Disk& disk_;
  Environment env_;
  ChangeOptions options_;
  Reporter& reporter_;
  std::unique_ptr<FileLock> lock_;
  State state_;
  EarlyHashes early_;
};

/// Throws unless a ZLUDA for those CUDA versions can serve the torch in that mode. `zluda` names it in the message.
void require_torch(const Environment& env, const std::optional<Torch>& torch, const Strings& cuda_versions,
                   const std::string& zluda, Mode mode);
/// Throws if the DLLs that a runtime left out would be needed, and pip has not brought them back.
void require_nvidia_dlls(const Workspace& workspace);

ChangeResult rollback(Workspace& workspace);
ChangeResult uninstall(Workspace& workspace);
ChangeResult repair(Workspace& workspace);

}  // namespace zludapack
