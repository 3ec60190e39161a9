#pragma once

#include "components/goal.hpp"

namespace zludapack {

/// ZLUDA's DLLs in `torch/lib`, under the names of NVIDIA's, which they displace.
class AliasComponent final : public GoalComponent {
 public:
  static constexpr std::string_view kName = "aliases";
  using GoalComponent::GoalComponent;

  std::string_view name() const override { return kName; }
  bool claims(const RelPath& path) const override;
  bool uses_folder(const RelPath& folder) const override;
  void add_files(const Goal& goal, FileSet& files) const override;

  Handling handling(const RelPath& path) const override;
  bool recognises(const Content& file) const override { return is_zluda_dll(file); }
  std::string receipt(const RelPath& path) const override;
  bool may_come_back(const RelPath& path, const std::string& receipt) const override;
  bool can_be_had_again(const Original& original) const override;
  Fix way_to_get_originals() const override;
  bool is_behind_link() const override { return scene().torch && scene().torch->place == TorchPlace::Linked; }
  Fix way_round_link() const override;
  std::vector<RelPath> husks() const override;

 private:
  bool has_torch_for(const Step* step) const;
};

/// A shipped runtime was packed without NVIDIA's DLLs. This refuses what needs them, until pip has brought them back.
std::optional<Error> lack_of_nvidia_dlls(const Scene& scene);

}  // namespace zludapack
