#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// The batch file in the app's folder that starts the app with the flags that ZLUDA needs.
class LauncherComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  change::Description describe(const RelPath& /*path*/) const override {
    return {.place = "in the app's folder", .is_one_file = true};
  }
  bool claims(const RelPath& path) const override { return path == launcher_path(); }

  /// Users add flags to it. One that an earlier install wrote is not such an edit, and may be replaced.
  bool accepts(const Content& edited) const override {
    const Digest digest = edited.digest();
    return std::ranges::none_of(scene().before.steps, [&](const Step& step) {
      const FileRecord* file = step.find(launcher_path());
      return file != nullptr && file->sha256 == digest;
    });
  }

  void add_files(const Goal& goal, FileSet& files) const override {
    if (!goal.launcher.empty()) return files.add(launcher_path(), Content::of_text(goal.launcher));
    const Step* step = scene().before.current();
    if (const FileRecord* file = step != nullptr ? step->find(launcher_path()) : nullptr)
      files.add(file->path, {file->size, file->sha256, {}});
  }
};

}  // namespace

ComponentPointer launcher_component(const SharedScene& scene) { return std::make_shared<LauncherComponent>(scene); }

}  // namespace zludapack::components
