#pragma once

#include "components/goal.hpp"

namespace zludapack {

/// torch and the packages that come and go with it. Their files are pip's and not ours, so they only move whole.
class TorchComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  std::string_view name() const override { return "torch"; }
  bool claims(const RelPath& /*path*/) const override { return false; }
  bool uses_folder(const RelPath& folder) const override;
  bool may_move(const RelPath& path) const override;
  std::optional<ReplacementOrder> replacement(const Goal& goal) const override;
};

/// What a swap moves out.
std::vector<RelPath> paths_leaving(const Environment& env, const TorchSwap& swap,
                                   const std::vector<InstalledPackage>& installed);

}  // namespace zludapack
