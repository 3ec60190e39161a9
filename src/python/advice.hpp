// Commands of pip, uv and conda that put a package right, for the user to run.
#pragma once

#include "python/torch.hpp"

namespace zludapack::python {

/// pip or uv: the one that installed the package, if the user has it; else the other; else pip, once it is added.
/// Only making one reads the disk.
class PackageTool {
 public:
  PackageTool() = default;
  PackageTool(const Environment& env, const std::string& package);

  Fix run(const std::string& verb, const Strings& arguments, std::string text = "") const;
  /// Lays this same torch down again, and changes nothing else. With a target, AMD's torch gets all its parts
  /// again, and so all that it depends on.
  Fix reinstall_torch(const TorchBuild& build, std::string text = "", const std::string& gfx = "") const;
  /// Puts those builds in place of the environment's torch. Other packages change only where they do not fit.
  Fix replace_torch(const std::optional<Torch>& torch, const Strings& requirements, const std::string& index) const;

 private:
  bool is_uv_ = false;
  bool is_users_ = false;
  Fix first_;
  Fix from_maker_;  ///< in place of any command, for a shipped app
  std::string program_;
  Strings python_{"python"};  ///< with the options that it needs
  /// The package's `.dist-info` folder if it has no RECORD. pip then refuses to remove it, and uv only warns.
  std::optional<Path> unremovable_;
  Fix remove_condas_torch_;
};

/// uv can install into a conda environment too.
inline bool uses_condas_cache(const Environment& env, const Torch& torch) {
  return env.layout == Layout::Conda && torch.installer != "uv";
}
/// Drops torch from the cache of uv or conda, whose files the environment's are hard links to.
Fix clear_linked_cache(const Environment& env, bool is_condas, std::string text);

/// Where PyTorch, or for ROCm AMD, publishes such builds.
std::string torch_index(const TorchBuild& build);

}  // namespace zludapack::python
