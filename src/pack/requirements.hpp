#pragma once

#include "files/file_set.hpp"
#include "util/progress.hpp"
#include "util/version.hpp"

namespace zludapack {

/// Warns of each `Requires-Dist` of a runtime's packages that the runtime does not meet, for that CPython on Windows.
void warn_of_unmet_requirements(const FileSet& runtime, const Version& python, Reporter& reporter);

}  // namespace zludapack
