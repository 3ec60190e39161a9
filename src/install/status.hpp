#pragma once

#include "install/payload.hpp"
#include "install/problems.hpp"

namespace zludapack {

std::optional<Finding> find_interruption(const Environment& env);
/// What is wrong with the torch under an install, and how to get both back.
std::optional<Finding> find_torch_problem(const Environment& env, const std::optional<Torch>& torch, const Step& step,
                                          const Catalog& catalog);
/// Compares an install's files and backups with what the state says.
Findings check_files(const Environment& env, const State& state, const Torch& torch, Depth depth);
/// For a build whose nvrtc passes its work on to NVIDIA's. `next` is the zludapack command to run after pip.
std::optional<Finding> find_lost_original(const Environment& env, const Torch& torch,
                                          const std::vector<AliasRule>& aliases, const std::string& next);

/// What swaps and updates have set aside.
struct KeptPackages {
  Strings names;  ///< with their versions
  uint64_t size = 0;
};

KeptPackages kept_for_undoing(const Environment& env, const State& state);
/// If some of it is lost, and not all.
std::optional<Finding> find_damaged_keeping(const Environment& env, const State& state);

struct Status {
  State state;
  std::optional<Torch> torch;
  Findings findings;
};

Status read_status(const Environment& env, Depth depth, const Catalog& catalog);

}  // namespace zludapack
