#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// Embedded Python's `._pth` with the line `import site`, without which it would not run the hook.
class ImportSiteComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  change::Description describe(const RelPath& path) const override {
    if (!python::is_pth_name(path.str())) return {"that keeps your own site-packages out"};
    return {.place = "of Python's settings",
            .lists_names = true,
            .turns_on = "`import site` in " + path.name() + ", so that the hook can run"};
  }
  bool claims(const RelPath& path) const override {
    return python::is_pth_name(path.str()) || path.below(python::no_user_site().path.parent().value());
  }
  /// Users add folders to it, and the hook needs no more than the line.
  bool accepts(const Content& edited) const override {
    return edited.size <= kMiB && python::imports_site(edited.read());
  }

  void add_files(const Goal& goal, FileSet& files) const override {
    const python::Environment& env = scene().env;
    if (!goal.choices.hook || env.layout != python::Layout::Embedded || !env.pth_file) return;
    const auto ours = scene().before.ledger().files;
    const auto recorded =
        std::ranges::find(ours, env.pth_file->key(), [](const auto& file) { return file.path.key(); });
    const auto text = read_text(env.root / *env.pth_file);
    // A Python that had the line already keeps its user site.
    if (recorded == ours.end() && (!text || python::imports_site(*text))) return;
    if (recorded != ours.end() && (!text || python::with_import_site(*text) == *text)) {
      files.add(recorded->path, {recorded->size, recorded->sha256, {}});
    } else {
      files.add(*env.pth_file, Content::of_text(python::with_import_site(*text)));
    }
    files.add(python::no_user_site().path, python::no_user_site().content);
  }
};

}  // namespace

ComponentPointer import_site_component(const SharedScene& scene) {
  return std::make_shared<ImportSiteComponent>(scene);
}

}  // namespace zludapack::components
