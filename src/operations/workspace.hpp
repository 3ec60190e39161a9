#pragma once

#include "components/state.hpp"
#include "python/environment.hpp"

namespace zludapack::operations {

struct ChangeOptions {
  bool dry_run = false;
  bool force = false;
  bool fetches_tools = false;  ///< a dry run may still fetch the Python and the uv that planning takes
};

/// Where an environment is to end up. Install adds a step, rollback drops one, uninstall all, and repair none.
struct Destination {
  std::string command;
  std::vector<components::Step> steps;
  /// Bytes that the environment may not have yet. The rest come from its store.
  FileSet fresh;
  bool may_forget_lost_backups = false;
  std::vector<change::ReplacementOrder> replacements;  ///< those that can be undone become the last step's
  std::string app;                                     ///< as in `Roots`, if the last step writes there
  /// All that the steps have kept for undoing is given up.
  bool gives_up_undoing = false;
  bool saves_what_was_kept = false;  ///< the user's files among that are saved, with no question
  bool removes_venv = false;         ///< the venv goes once the change is made, and nothing is saved inside it
  std::optional<std::vector<RelPath>> rewritten;  ///< for the state, if they have been looked at
};

/// What a command did, or with `dry_run` would do.
struct ChangeResult {
  std::optional<components::Step> before;
  std::optional<components::Step> after;
  bool changed = false;
  std::vector<change::Change> changes;
  std::vector<change::VersionChange> packages;  ///< from what it was to what it is
  std::optional<change::VersionChange> app;     ///< likewise
  bool has_removed_venv = false;
};

/// The app's venv that a run was cut off removing, if `named` leads to one. Locking it finishes that.
std::optional<python::Environment> find_half_removed_venv(const Path& named);

/// An environment that this run may change: locked, recovered, and with its state read.
/// Where there is no state, nothing is written until `lock` is called, and nothing stays unless a change is made.
class Workspace {
 public:
  Workspace(Disk& disk, python::Environment env, ChangeOptions options, Reporter& reporter);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const python::Environment& env() const { return env_; }
  const components::State& state() const { return state_; }
  const ChangeOptions& options() const { return options_; }
  Disk& disk() const { return disk_; }
  Reporter& reporter() const { return reporter_; }
  /// Whether it began by undoing or finishing a run that was cut off.
  bool has_recovered() const { return has_recovered_; }

  /// For a venv that is only planned, this keeps another run from making it.
  void lock();
  /// Starts hashing those of torch's DLLs that the next change is likely to displace.
  void expect_to_replace(const std::vector<catalog::AliasRule>& aliases);
  /// Throws what a change would throw that takes these paths out of the tree, before anything is fetched for it.
  void rehearse(const std::vector<RelPath>& leaving) const;
  /// Plans the way there, and unless this is a dry run, takes it.
  ChangeResult change_to(const Destination& destination);

 private:
  change::Transaction transaction(const std::string& app, bool is_dry_run, Reporter& reporter,
                                  bool saves_in_app = false) const;
  /// With the rules for a change that ends at `after`, which has to outlast it.
  change::ComponentSource components(const components::State& after) const;
  ChangeResult run_rounds(const Destination& destination, change::Transaction& change, change::EarlyHashes early) const;
  void remove_venv(change::Transaction& change);
  void lock_app();
  void clear_removed_venv() const;
  void acquire();
  void release() noexcept;

  Disk& disk_;
  python::Environment env_;
  ChangeOptions options_;
  Reporter& reporter_;
  /// A venv of ours comes and goes, so it is also locked from the app's folder.
  std::unique_ptr<FileLock> app_lock_;
  std::unique_ptr<FileLock> lock_;
  components::State state_;
  change::EarlyHashes early_;
  bool has_recovered_ = false;
};

}  // namespace zludapack::operations
