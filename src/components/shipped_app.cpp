#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// All else in the tree of a shipped app: Python, the packages and the app. `zludapack.json` lists those files, and
/// they change only by a replacement. In any other tree it claims nothing.
class ShippedAppComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  bool claims(const RelPath& path) const override { return is_app_ && change::is_in_tree(path); }
  bool may_move(const RelPath& path) const override { return claims(path); }

  std::optional<change::ReplacementOrder> replacement(const Goal& goal) const override {
    if (!goal.app_files) return std::nullopt;
    change::ReplacementOrder order = goal.app_files->order;
    order.stage = change::staging_of(goal.app_files->arriving);
    return order;
  }

 private:
  // Any of them will do, since the user may have deleted one while a change has moved another.
  bool is_app_ =
      !scene().env.root.empty() && (is_file(scene().env.root / app_identity_path()) ||
                                    is_file(scene().env.root / bundle::kIndexName) || scene().before.shipped);
};

/// Three releases called themselves 0.1.0, so a program is known by the state's keys that it holds: the first is in
/// every format, and the second came with format 3.
bool is_too_old(const Content& program) {
  const std::string bytes = program.read();
  return !has_text(bytes, "as_before") && has_text(bytes, "record_hash");
}

}  // namespace

ComponentPointer shipped_app_component(const SharedScene& scene) {
  return std::make_shared<ShippedAppComponent>(scene);
}

void plan_updater(change::PlanBuilder& plan, State& after, const Bytes& spare) {
  const change::Tree& tree = plan.survey().tree();
  const RelPath path = updater_path();
  const FileInfo info = tree.inspect(path);
  if (!spare || info.kind != FileKind::File || !is_too_old(tree.content(path, info.size))) return;
  bundle::BundleIndex index;
  try_to([&] {
    index =
        bundle::parse_index(tree.read(RelPath(std::string(bundle::kIndexName)), bundle::kMaxIndexSize).value_or(""));
  });
  const auto found = plan.survey().file(path);
  if (!found || !contains(index.files, *found)) return;
  const Content program = Content::of_bytes(spare);
  if (is_too_old(program)) {
    return plan.warn("the app's own zludapack.exe is too old to update it from now on",
                     "put a newer zludapack.exe in its place");
  }
  const FileRecord record{path, program.size, program.digest()};
  plan.discard(path);
  plan.give_up(*found);
  plan.put(plan.stage(program), path, record.sha256);
  plan.show(change::Change::Kind::Replace, path).description.is_one_file = true;
  if (!contains(after.updaters, record)) after.updaters.push_back(record);
}

}  // namespace zludapack::components
