#pragma once

#include "components/goal.hpp"

namespace zludapack {

/// Embedded Python's `._pth` with the line `import site`, without which it would not run the hook.
class ImportSiteComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  Description describe(const RelPath& path) const override {
    return {.place = "of Python's settings",
            .lists_names = true,
            .turns_on = "`import site` in " + path.name() + ", so that the hook can run"};
  }
  bool claims(const RelPath& path) const override { return is_pth_name(path.str()); }
  /// Users add folders to it, and the hook needs no more than the line.
  bool accepts(const Content& edited) const override { return edited.size <= kMiB && imports_site(edited.read()); }

  void add_files(const Goal& goal, FileSet& files) const override {
    const Environment& env = scene().env;
    if (!goal.choices.hook || env.layout != Layout::Embedded || !env.pth_file) return;
    for (const auto& file : scene().before.ledger().files) {
      if (file.path.key() == env.pth_file->key()) return files.add(file.path, {file.size, file.sha256, {}});
    }
    const std::string text = read_file(env.root / *env.pth_file, kMiB);
    if (!imports_site(text)) files.add(*env.pth_file, Content::of_text(with_import_site(text)));
  }
};

}  // namespace zludapack
