#pragma once

#include "catalog/shipping.hpp"
#include "files/file_set.hpp"
#include "util/progress.hpp"

namespace zludapack {

/// Leaves out what the rules name, but for DLLs that a kept one imports, and says what that saved and cost.
void slim_down(FileSet& runtime, const std::vector<SlimRule>& rules, const Launch& launch, Reporter& reporter);

}  // namespace zludapack
