#include "hip/build_variables.hpp"

#include <fmt/format.h>

#include "error/error.hpp"

namespace zludapack {
namespace {

std::string assignment(const std::string& name, std::string value, const std::string& shell) {
  if (shell == "bash") return fmt::format("export {}='{}'\n", name, replace_all(value, "'", "'\\''"));
  if (shell == "github") return fmt::format("{}={}\n", name, value);
  if (shell == "cmd") return fmt::format("set \"{}={}\"\r\n", name, replace_all(value, "%", "%%"));
  // PowerShell takes typographic quotes for the plain one.
  for (const std::string quote : {"'", "‘", "’", "‚", "‛"}) value = replace_all(value, quote, quote + quote);
  return fmt::format("$env:{} = '{}'\n", name, value);
}

}  // namespace

Variables build_variables(const Path& rocm, const Version& version, const Strings& targets) {
  Variables variables;
  for (const char* name : {"ROCM_PATH", "ROCM_HOME", "HIP_PATH", "HIP_HOME"})
    variables.emplace_back(name, rocm.display());
  variables.emplace_back("ROCM_VERSION", version.str());
  variables.emplace_back("PYTORCH_ROCM_ARCH", join(targets, ";"));
  return variables;
}

std::string variables_script(const Variables& variables, const std::string& shell) {
  std::string script;
  for (const auto& [name, value] : variables) {
    if (printable(value) != value || (shell == "cmd" && contains(value, '"'))) {
      throw Error(Fault::Unsuitable, "unsafe-path", fmt::format("{} cannot be set to {} in a script", name, value),
                  "rename that folder, or use --json");
    }
    script += assignment(name, value, shell);
  }
  return script;
}

}  // namespace zludapack
