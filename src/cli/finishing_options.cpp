#include "cli/finishing_options.hpp"

#include "base/system.hpp"
#include "base/url.hpp"
#include "base/user_paths.hpp"

namespace zludapack {
namespace {

bool is_gfx_target(const std::string& text) {
  const std::string digits = lower(text).substr(std::min<size_t>(3, text.size()));
  return lower(text).starts_with("gfx") && (digits.size() == 3 || digits.size() == 4) &&
         digits.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

void FinishingOptions::declare(Flags& flags) {
  flags.toggle("--auto", is_auto,
               "Do all that the app needs: --python, --torch, --sdk and --rocblas auto, and --launcher");
  flags.text("--python auto|VERSION", python, "Give an app that has no fitting Python a venv, with its packages")
      .checked(
          [](const std::string& text) { return lower(text) == kAuto || is_version(text, 2) || is_version(text, 3); },
          "auto, or a version such as 3.11");
  flags.text("--torch auto|VERSION", torch, "Put in a torch for CUDA 11.8, and keep the old one for undoing")
      .checked(names_a_path, "auto, or a version such as 2.7.1");
  flags.text("--sdk auto|VERSION|FILE", sdk, "Unpack AMD's HIP SDK for this user, without an administrator")
      .checked(names_a_path, "auto, a version such as 6.4, or AMD's installer");
  flags.toggle("--accept-amd-terms", accepts_amd_terms, "Accept AMD's terms for the HIP SDK");
  flags.toggle("--launcher", launcher, "Write start-with-zluda.cmd into the app's folder");
  declare_sources(flags);
}

void FinishingOptions::declare_sources(Flags& flags) {
  flags.text("--gfx TARGET", gfx, "The card's target, where it cannot be detected")
      .checked(is_gfx_target, "a target such as gfx1030");
  flags.text("--torch-index URL", torch_index, "Get torch from this package index")
      .checked([](const std::string& text) { return is_url(trim(text)); }, "a URL that starts with https://")
      .or_variable("ZLUDAPACK_TORCH_INDEX");
}

InstallRequest FinishingOptions::added_to(InstallRequest request) const {
  request.accepts_amd_terms = accepts_amd_terms;
  if (torch_index) request.torch_index = trim(*torch_index);
  if (gfx) request.gfx = lower(*gfx);
  if (python) request.python = lower(*python);
  if (python || torch) request.torch = lower(trim(torch.value_or(std::string(kAuto))));
  if (sdk && (lower(*sdk) == kAuto || (is_word(*sdk, ".") && Version(*sdk).str() == *sdk))) {
    request.sdk = lower(*sdk);
  } else if (sdk) {
    request.sdk_file = absolute(typed_path(*sdk));
  }
  if (launcher) request.launcher = Launcher::Required;
  if (!is_auto) return request;
  // Elsewhere the app is being prepared for another PC, which would not have this user's Python.
  if (!python && windows_system_folder()) request.python = kAuto;
  if (!torch) request.torch = kAuto;
  if (!sdk) request.sdk = kAuto;
  if (!launcher) request.launcher = Launcher::IfKnown;
  request.rocblas_auto = !request.rocblas && !request.no_rocblas;
  return request;
}

}  // namespace zludapack
