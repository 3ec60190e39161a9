#pragma once

// Who supplies a DLL, going by its name.

#include "hip/gpu.hpp"

namespace zludapack {

inline bool is_sdk_library(const std::string& dll) { return matches_any({"roc*.dll", "hip*.dll"}, dll); }

inline bool is_driver_runtime(const std::string& dll) { return matches_glob("amdhip64*.dll", dll); }

inline bool is_vc_runtime(const std::string& dll) {
  return matches_any({"vcruntime140*.dll", "msvcp140*.dll", "vcomp140.dll", "concrt140.dll"}, dll);
}

}  // namespace zludapack
