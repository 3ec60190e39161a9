#pragma once

#include "bundle/index.hpp"
#include "components/goal.hpp"

namespace zludapack {

/// The Python package that prepares ZLUDA when torch is imported, and the `.pth` file that starts it.
class HookComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  Description describe(const RelPath& /*path*/) const override { return {"of the start-up hook"}; }
  bool claims(const RelPath& path) const override;
  void add_files(const Goal& goal, FileSet& files) const override;

  /// Python may start at any moment, and the `.pth` file must never name a missing module.
  Handling handling(const RelPath& path) const override { return {.activates = path.key() == pth_.key()}; }
  Leftovers leftovers() const override;

 private:
  RelPath module_ = bundled_site_packages() / kInstalledHook.module;
  RelPath pth_ = bundled_site_packages() / kInstalledHook.pth;
};

/// The hook's files, from site-packages. `root` leads from the hook's folder to the one that holds `zluda`.
FileSet hook_files(const HookNames& names, const std::string& root, const Goal& goal,
                   const Strings& preloaded_aliases = {});
/// The `config.json` of a hook that came by extracting an overlay.
std::optional<std::string> overlay_hook_config(const Environment& env);
/// The hook's folder, if the environment's Python runs a wheel's.
std::optional<Path> find_wheel_hook(const Environment& env);
/// The build that a `config.json` names.
Build build_in_hook_config(std::string_view text);

}  // namespace zludapack
