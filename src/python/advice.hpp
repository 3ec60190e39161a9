#pragma once

// Commands that change an environment, for the user to run.

#include "python/torch.hpp"

namespace zludapack {

/// `zludapack NAME ENV FLAGS`.
Remedy own_command(const Environment& env, const std::string& name, const Strings& flags = {}, std::string advice = "");

/// pip or uv: the one that installed the package, if the user has it; else the other; else pip, once it is added.
class PackageTool {
 public:
  PackageTool(const Environment& env, const std::string& package);

  bool is_uv() const { return is_uv_; }
  Remedy run(const std::string& verb, const Strings& arguments, std::string advice = "") const;

 private:
  bool is_uv_ = false;
  bool is_users_ = false;
  Remedy first_;
  std::string program_;
  Strings python_;  ///< with the options that it needs
};

/// Drops torch from the cache of uv or conda, whose files the environment's are hard links to.
Remedy clear_linked_cache(const Environment& env, bool is_condas, std::string advice);

/// Where PyTorch publishes its builds for a CUDA version such as "11.8".
std::string torch_index(const std::string& cuda);
/// Lays this same torch down again, and changes nothing else.
Remedy reinstall_torch(const Environment& env, const TorchBuild& build, std::string advice = "");
/// Puts those builds in place of the environment's torch. Other packages change only where they do not fit.
Remedy replace_torch(const Environment& env, const std::optional<Torch>& torch, const Strings& requirements,
                     const std::string& cuda);

}  // namespace zludapack
