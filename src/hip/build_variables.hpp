#pragma once

#include "hip/gpu.hpp"

namespace zludapack {

using Variables = std::vector<std::pair<std::string, std::string>>;

/// What builds of ROCm extensions for torch read.
Variables build_variables(const Path& rocm, const Version& version, const Strings& targets);

/// A script that sets them, for "bash", "powershell", "cmd", or the file that GitHub Actions names in GITHUB_ENV.
std::string variables_script(const Variables& variables, const std::string& shell);

}  // namespace zludapack
