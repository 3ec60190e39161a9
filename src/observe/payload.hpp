// The payload of an unpacked runtime: Python, its packages and the app. Its `zludapack.json` says what they should be.
// The state answers for the other files, which are ZLUDA, its aliases, the hook and the state itself.
#pragma once

#include "bundle/index.hpp"
#include "components/state.hpp"

namespace zludapack::observe {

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

}  // namespace zludapack::observe
