#pragma once

#include "bundle/zluda_source.hpp"
#include "components/state.hpp"

namespace zludapack {

inline constexpr std::string_view kAuto = "auto";

enum class Launcher { None, IfKnown, Required };

/// What is left out stays as it was recorded, or else is chosen to fit the machine.
struct InstallRequest {
  BuildRequest build;
  std::optional<Mode> mode;
  std::optional<bool> hook;
  std::optional<std::string> adapt;  ///< changes the recorded choice
  std::optional<Path> hip_path;
  std::optional<int> gpu;
  std::optional<Path> rocblas;
  bool no_rocblas = false;
  bool upgrade = false;
  bool ignore_compatibility = false;

  std::optional<std::string> python;  ///< `kAuto` or a version
  std::optional<std::string> torch;   ///< `kAuto` or a version
  std::optional<std::string> torch_index;
  std::optional<std::string> sdk;  ///< `kAuto` or a version
  std::optional<Path> sdk_file;
  bool accepts_amd_terms = false;
  bool rocblas_auto = false;
  std::optional<std::string> gfx;
  Launcher launcher = Launcher::None;

  /// Whether it asks for more than ZLUDA.
  bool finishes() const { return torch || sdk || sdk_file || rocblas_auto || launcher != Launcher::None; }
};

}  // namespace zludapack
