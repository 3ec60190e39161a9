#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// The folder `zluda`, with a release's files, and rocBLAS's kernels for a card that the SDK has none for.
class ZludaComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  change::Description describe(const RelPath& /*path*/) const override { return {"in zluda"}; }
  bool claims(const RelPath& path) const override { return path.below(bundle::zluda_folder()).has_value(); }
  /// DLLs of another release must not be found beside ours.
  std::optional<RelPath> exclusive_folder() const override { return bundle::zluda_folder(); }
  bool recognises(const Content& file) const override { return catalog::is_zluda_dll(file); }

  void add_files(const Goal& goal, FileSet& files) const override {
    files.add_all(kernel_pack_folder(), goal.kernel_pack);
    if (goal.zluda) files.add_all(bundle::zluda_folder(), goal.zluda->files);
  }

  change::Handling handling(const RelPath& path) const override {
    const auto& step = scene().after;
    return {.optional =
                step && step->build && step->build->is_optional(path.name()) && !path.below(kernel_pack_folder())};
  }
};

}  // namespace

ComponentPointer zluda_component(const SharedScene& scene) { return std::make_shared<ZludaComponent>(scene); }

RelPath kernel_pack_folder() { return bundle::zluda_folder() / "rocblas"; }

}  // namespace zludapack::components
