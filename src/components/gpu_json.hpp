#pragma once

#include "hip/gpu.hpp"
#include "util/json.hpp"

namespace zludapack {

/// A bound GPU as the state, the hook's settings and `--json` all spell it.
inline Json gpu_json(const std::optional<Gpu>& gpu) {
  if (!gpu) return {};
  return {{"index", gpu->index}, {"name", gpu->name}, {"gfx", gpu->gfx}, {"pci_bus", gpu->pci_bus}};
}

}  // namespace zludapack
