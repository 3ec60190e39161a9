#include <ranges>

#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// The folders of an environment into which wheels put files. Python's own are in none but `Scripts`.
bool is_for_packages(const RelPath& folder) {
  static const std::vector folders{python::bundled_site_packages(),
                                   RelPath("Scripts"),
                                   RelPath("Library"),
                                   RelPath("share"),
                                   RelPath("Include"),
                                   RelPath("etc"),
                                   RelPath("opt"),
                                   RelPath("env")};
  return change::is_at_or_below(folder, folders);
}

bool is_of_a_package(const RelPath& path) {
  return path.parent() && is_for_packages(*path.parent()) && !matches_glob("Scripts/python*", path.str());
}

/// torch and the packages that come and go with it. Their files are pip's and not ours, so they only move whole.
class TorchComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  bool claims(const RelPath& /*path*/) const override { return false; }
  bool uses_folder(const RelPath& folder) const override { return is_for_packages(folder); }
  bool may_move(const RelPath& path) const override { return is_of_a_package(path); }

  std::optional<change::ReplacementOrder> replacement(const Goal& goal) const override {
    if (!goal.torch) return std::nullopt;
    const NewTorch& torch = *goal.torch;
    change::ReplacementOrder order{.leaving = paths_leaving(scene().env, torch.swap, torch.installed)};
    const auto add = [&](const std::string& package, const std::string& new_version) {
      const auto old = std::ranges::find(torch.installed, package, &torch::InstalledPackage::name);
      order.packages.push_back({package, old != torch.installed.end() ? old->version : "", new_version});
    };
    for (const auto& wheel : torch.swap.wheels) add(wheel.package, wheel.version);
    for (const auto& extension : torch.swap.extensions) add(extension.name, "");
    order.stage = [&torch, wheels = std::make_shared<std::vector<torch::LaidOutWheel>>(torch.wheels),
                   root = scene().env.root,
                   leaving = order.leaving](TreeWriter& writer, const RelPath& folder,
                                            Reporter& reporter) -> std::optional<change::Arrivals> {
      // torch is the first, and the last to arrive.
      for (auto& wheel : std::views::reverse(*wheels)) {
        if (!torch::stage_wheel(wheel, torch.lenders, writer, folder, reporter)) return std::nullopt;
      }
      change::Arrivals arrivals;
      for (const auto& wheel : *wheels) std::ranges::move(wheel.files.records(), std::back_inserter(arrivals.files));
      arrivals.paths = torch::fewest_moves(arrivals.files, root, leaving);
      std::erase_if(arrivals.paths, std::not_fn(is_of_a_package));
      return arrivals;
    };
    return order;
  }
};

}  // namespace

ComponentPointer torch_component(const SharedScene& scene) { return std::make_shared<TorchComponent>(scene); }

std::vector<RelPath> paths_leaving(const python::Environment& env, const torch::TorchSwap& swap,
                                   const std::vector<torch::InstalledPackage>& installed) {
  std::vector<RelPath> paths = torch::paths_of_packages(env, installed, swap.leaving());
  std::erase_if(paths, std::not_fn(is_of_a_package));
  return paths;
}

}  // namespace zludapack::components
