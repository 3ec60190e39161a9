#include "components/goal.hpp"

namespace zludapack::components {
namespace {

/// Where two claim a path, the first has it.
std::vector<ComponentPointer> list_components(Scene scene) {
  const auto shared = std::make_shared<const Scene>(std::move(scene));
  return {zluda_component(shared),       alias_component(shared),    hook_component(shared),
          import_site_component(shared), launcher_component(shared), torch_component(shared),
          shipped_app_component(shared)};
}

}  // namespace

Scene look_at(const python::Environment& env, const State& before) { return {env, python::own_torch(env), before}; }

Scene look_at(const python::Environment& env, const change::Tree& tree, const State& before, const Step* after) {
  const auto text = [&](const std::string& path) {
    const auto bytes = tree.read(env.site_packages / path, python::Record::kMaxSize);
    return bytes ? std::optional(decode_text(*bytes)) : std::nullopt;
  };
  const python::SiteReader site{[&] { return tree.names_in(env.site_packages); }, text};
  return {env, python::own_torch(env, site), before, after != nullptr ? std::optional(*after) : std::nullopt};
}

change::Components components_of(Scene scene) {
  const auto list = list_components(std::move(scene));
  return change::Components({list.begin(), list.end()});
}

FileSet files_of(const Goal& goal, Scene scene) {
  FileSet files;
  for (const auto& component : list_components(std::move(scene))) component->add_files(goal, files);
  return files;
}

std::vector<change::ReplacementOrder> replacements_of(const Goal& goal, const python::Environment& env) {
  std::vector<change::ReplacementOrder> orders;
  for (const auto& component : list_components({env})) {
    if (auto order = component->replacement(goal)) orders.push_back(std::move(*order));
  }
  return orders;
}

void plan_steps(change::PlanBuilder& plan, const State& before, const change::Ledger& ledger, State after,
                const FileSet& fresh, const change::PlanOptions& options, const Bytes& updater) {
  const std::vector<FileRecord> wanted = after.ledger().files;
  change::Store store(plan.survey(), ledger.files, fresh);
  const change::Ledger standing = change::plan_files(plan, store, ledger, wanted, options);
  after.originals = standing.originals;
  after.folders = standing.folders;

  std::set<Digest> all;
  for (const auto& step : after.steps) {
    for (const auto& file : step.files) all.insert(file.sha256);
  }
  store.update(plan, wanted, all);

  if (after.steps.empty()) return plan.discard(change::state_path("state.json"));
  // A command that changes nothing leaves an older format as it is.
  if (format_state(after) == format_state(before) && (!before.is_migrated || plan.is_empty())) return;
  for (auto& step : after.steps) {
    for (auto& replacement : step.replacements) {
      if (replacement.older) replacement.migrate(plan, plan.free_path("aside", "migrated"));
    }
  }
  plan_updater(plan, after, updater);
  const std::string text = format_state(after);
  change::require_readable([&] { parse_state(text); });
  plan.discard(change::state_path("state.json"));
  plan.put(plan.stage(Content::of_text(text)), change::state_path("state.json"), sha256_of(text));
}

FileSet recorded_files(const Step& step, const RelPath& folder) {
  FileSet files;
  for (const auto& file : step.files) {
    if (const auto inside = file.path.below(folder)) files.add(*inside, {file.size, file.sha256, {}});
  }
  return files;
}

catalog::ZludaFiles recorded_zluda(const Step& step) {
  catalog::ZludaFiles zluda{step.build.value(), recorded_files(step, bundle::zluda_folder())};
  if (!step.choices.rocblas.empty()) {
    for (const auto& file : recorded_files(step, kernel_pack_folder()))
      zluda.files.remove(RelPath(kernel_pack_folder().name()) / file.path);
  }
  for (const auto& alias : step.aliases()) {
    if (zluda.files.find(RelPath(alias.to)) == nullptr)
      throw change::damaged_state("state.json", "it lacks " + alias.to);
  }
  return zluda;
}

}  // namespace zludapack::components
