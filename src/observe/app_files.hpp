// The files that an install or a runtime should have, held against those that are there.
#pragma once

#include "bundle/index.hpp"
#include "components/state.hpp"
#include "python/torch.hpp"
#include "torch/swap.hpp"

namespace zludapack::observe {

// The payload of an unpacked runtime: Python, its packages and the app. Its `zludapack.json` says what they should be.
// The state answers for the other files, which are ZLUDA, its aliases, the hook and the state itself.

/// What is hashed. The rest goes by its size.
enum class Depth {
  AfterChange,  ///< the small backups; a change has just hashed all of our own files
  Quick,        ///< the state's small files
  Full,         ///< all of the state's
  Everything,   ///< a runtime's payload too
};

/// Nothing if the folder is no unpacked runtime. An updater that zludapack has put in counts as the runtime's own.
std::optional<bundle::BundleIndex> read_runtime_index(const Path& root, const components::State& state);
/// Those that did not come with the runtime as they are now.
change::UsersPackages users_packages(const python::Environment& env, const bundle::BundleIndex& index);
std::vector<FileRecord> payload_of(const bundle::BundleIndex& index);
/// Those of NVIDIA's DLLs that it keeps though an alias has their place, under the path of that place.
std::vector<FileRecord> originals_of(const bundle::BundleIndex& index);

struct Damage {
  std::vector<FileRecord> missing;
  std::vector<FileRecord> changed;
};

/// By size, only a file that has become shorter counts as changed. The user's packages are passed over.
Damage check_payload(const python::Environment& env, const components::State& state, const bundle::BundleIndex& index,
                     Depth depth);
/// One that Python could not import from this folder.
struct LongModule {
  RelPath path;
  size_t excess = 0;  ///< in characters
};
std::optional<LongModule> find_long_module(const Path& root, const bundle::BundleIndex& index);

struct PayloadFacts {
  std::optional<bundle::ShippedApp> app;
  std::optional<Error> unlisted;  ///< why its files cannot be checked at all
  Damage damage;
  std::optional<LongModule> long_module;
};

/// For any environment.
PayloadFacts observe_payload(const python::Environment& env, const components::State& state, Depth depth);

// An install's files and backups, held against what the state says.

/// By the names that users know.
struct FileFaults {
  Strings changed;
  Strings put_back_by_pip;
  Strings missing;
  Strings missing_but_optional;
  Strings lost_backups;
  Strings overwritten;  ///< large binaries of torch, which other apps may share
  bool has_changed_backup = false;
  bool pip_has_lost_backup = false;

  bool are_sound() const {
    return changed.empty() && put_back_by_pip.empty() && missing.empty() && lost_backups.empty();
  }
};

FileFaults compare_files(const python::Environment& env, const components::State& state, const python::Torch& torch,
                         Depth depth);

/// The files that torch and the packages that hold its parts need to run, and that are gone. For a torch for CUDA, the
/// DLLs are left out: they are looked at where they are loaded.
std::vector<FileRecord> find_lost_files(const python::Torch& torch);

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

/// A community pack of rocBLAS kernels (.7z, .zip or a folder), as `library/...` and perhaps `rocblas.dll`.
FileSet load_kernel_pack(const Path& pack);
FileSet load_kernel_pack(const Bytes& archive, const std::string& name);

struct PackFacts {
  std::string name;
  Strings kernels;          ///< the names in its `library`
  std::optional<int> rocm;  ///< that its `rocblas.dll` is for, if that can be told
  size_t longest_path = 0;
  std::optional<Digest> sha256;  ///< of its archive, if it was just read from one
};

PackFacts facts_of_pack(const FileSet& pack, const std::string& name);
Error bad_pack(const std::string& message, Fix fix);

}  // namespace zludapack::observe
