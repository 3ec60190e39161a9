// An install's files and backups, held against what the state says.
#pragma once

#include "observe/payload.hpp"
#include "python/torch.hpp"

namespace zludapack::observe {

/// By the names that users know.
struct FileFaults {
  Strings changed;
  Strings put_back_by_pip;
  Strings missing;
  Strings missing_but_optional;
  Strings lost_backups;
  bool has_changed_backup = false;
  bool pip_has_lost_backup = false;

  bool are_sound() const {
    return changed.empty() && put_back_by_pip.empty() && missing.empty() && lost_backups.empty();
  }
};

FileFaults compare_files(const python::Environment& env, const components::State& state, const python::Torch& torch,
                         Depth depth);

/// What swaps and updates have set aside.
struct KeptPackages {
  Strings names;  ///< with their versions
  uint64_t size = 0;
};
KeptPackages kept_for_undoing(const python::Environment& env, const components::State& state);

/// A package or an app's version of which some of the kept files are lost, and not all.
struct DamagedCopy {
  change::VersionChange package;
  Strings lost;
};
std::optional<DamagedCopy> find_damaged_copy(const python::Environment& env, const components::State& state);

}  // namespace zludapack::observe
