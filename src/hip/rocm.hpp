#pragma once

#include "hip/gpu.hpp"

namespace zludapack::hip {

/// ROCm as it is installed on Linux and in WSL.
struct Rocm {
  Path path;
  Version version;
  std::string found_by;
  bool in_wsl = false;
  GpuList agents;

  bool supports_hipblaslt(const std::string& gfx) const;
};

/// The first one found, or the first of that major version.
std::optional<Rocm> find_rocm(const GpuFacts& facts, std::optional<int> major = std::nullopt);
std::vector<Gpu> parse_rocminfo(std::string_view output);

using Variables = std::vector<std::pair<std::string, std::string>>;

/// What builds of ROCm extensions for torch read.
Variables build_variables(const Path& rocm, const Version& version, const Strings& targets);

/// A script that sets them, for "bash", "powershell", "cmd", or the file that GitHub Actions names in GITHUB_ENV.
std::string variables_script(const Variables& variables, const std::string& shell);

}  // namespace zludapack::hip
