#pragma once

#include <tuple>

#include "catalog/catalog.hpp"
#include "components/state.hpp"
#include "python/environment.hpp"

namespace zludapack::observe {

/// An SDK, with what it sees and has.
struct SdkView {
  hip::HipSdk sdk;
  hip::GpuList seen;
  Strings kernels;  ///< the names in its rocBLAS library
  bool has_runtime = false;
  Path kernel_folder;
  Strings driver_lacks;  ///< the DLLs that the driver's runtime for this SDK imports, and that are nowhere
};

/// All that was seen of the PC, so that deciding needs no further look.
struct Machine {
  bool is_windows = false;
  std::vector<SdkView> sdks;
  std::vector<hip::HipSdk> incomplete_sdks;
  Strings drivers;
  std::vector<hip::Card> cards;  ///< the best for ZLUDA first
  Path system_folder;
  Path own_sdks;  ///< the folder of those that zludapack has unpacked
  bool has_smart_app_control = false;
  bool lacks_compiled_kernels = false;
  bool allows_long_paths = true;
  std::map<std::string, std::string> variables;  ///< those that the user has set, of the ones that matter

  /// "5.7 and 6.2".
  std::string sdk_versions() const;
  std::optional<std::string> variable(const std::string& name) const;
};

/// Runs each SDK's hipInfo, unless `earlier` has its answer. One inside `untrusted` is not run.
Machine observe_machine(const std::vector<hip::HipSdk>& sdks, const catalog::Catalog& catalog,
                        const Machine& earlier = {}, const std::optional<Path>& untrusted = {});

/// The SDK that a step is bound to, if it is still there.
std::optional<hip::HipSdk> bound_sdk(const python::Environment& env, const components::Choices& choices);
/// Those that the PC shows, and the bound one.
std::vector<hip::HipSdk> sdks_with(const std::optional<hip::HipSdk>& bound);
hip::HipSdk require_sdk(const Path& hip_path);

/// How well an SDK suits a build, going by their versions alone. More is better.
inline auto suitability(const catalog::Build& build, const hip::HipSdk& sdk) {
  return std::tuple(build.loads_with(sdk.version), sdk.major() == build.rocm, contains(build.hip, sdk.version.str()),
                    sdk.version);
}

/// The variable by which the user chooses another GPU than the bound one, as the hook reads it.
std::optional<std::string> gpu_variable(const Machine& machine, const components::Choices& choices);

}  // namespace zludapack::observe
