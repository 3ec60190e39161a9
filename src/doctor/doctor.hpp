#pragma once

#include "catalog/catalog.hpp"
#include "install/status.hpp"

namespace zludapack {

struct Diagnosis {
  Strings facts;  ///< the versions that a bug report needs
  Findings findings;
};

/// Why the environment will not start on ZLUDA, root cause first. Changes nothing, and runs nothing from it.
/// It does not ask the SDKs in `earlier` for their GPUs again.
Diagnosis diagnose(const Environment& env, const Catalog& catalog, const Machine& earlier = {},
                   Depth depth = Depth::Quick);

}  // namespace zludapack
