#pragma once

#include "install/choice.hpp"
#include "install/status.hpp"

namespace zludapack {

/// How ZLUDA came into an environment.
enum class Origin { Install, Wheel, Script };

/// What `doctor` examines: an environment, the ZLUDA that it has, and the SDK that it will use.
struct Patient {
  const Environment& env;
  const Torch& torch;
  Origin origin = Origin::Install;
  Build build;
  Choices choices;
  Path zluda;
  bool is_shipped = false;
  std::vector<FileRecord> installed;  ///< empty unless the origin is `Install`
  Machine machine;
  /// As the hook would find it. Failing that, the nearest, to show what it lacks.
  std::optional<SdkView> sdk;

  Path kernel_pack() const { return locate(zluda, "rocblas"); }
  bool sdk_fits() const { return sdk && build.loads_with(sdk->sdk.version); }
  /// A path from site-packages or the root where it is inside one, to keep messages short.
  std::string short_name(const Path& path) const;
};

/// Nothing if the environment has no ZLUDA.
std::optional<Patient> find_patient(const Environment& env, const Torch& torch, const State& state,
                                    const Catalog& catalog, const Machine& earlier);

}  // namespace zludapack
