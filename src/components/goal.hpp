#pragma once

// An install is a list of components. Each has a file of its own here, and a line in goal.cpp's list. No other code
// knows a component's type.

#include "apps/app.hpp"
#include "bundle/index.hpp"
#include "catalog/zluda_files.hpp"
#include "components/state.hpp"
#include "torch/swap.hpp"

namespace zludapack::components {

/// Another torch, with what has to come and go with it.
struct NewTorch {
  torch::TorchSwap swap;
  std::vector<torch::InstalledPackage> installed;  ///< what `swap` was chosen for
  std::vector<torch::LaidOutWheel> wheels;
  torch::Lenders lenders;
};

/// Other files for a shipped app.
struct NewAppFiles {
  change::ReplacementOrder order;   ///< but for its `stage`
  std::vector<FileEntry> arriving;  ///< with their hashes, and in the order in which they are best read
};

/// What an install is to consist of, with all of its bytes at hand.
struct Goal {
  std::optional<catalog::ZludaFiles> zluda;
  Choices choices;
  std::string hook_facts;  ///< as `facts_for_hook` gives them
  FileSet kernel_pack;
  std::string launcher;  ///< its text; if that is empty, an installed one stays
  std::string app;       ///< as in `Roots`, if any component writes there
  FileSet hook_code;     ///< from site-packages; if it is empty, this program's own
  std::optional<NewTorch> torch;
  std::optional<NewAppFiles> app_files;
};

/// What the components' rules depend on.
struct Scene {
  python::Environment env;
  std::optional<python::Torch> torch;  ///< the environment's own
  State before;
  std::optional<Step> after;
};

Scene look_at(const python::Environment& env, const State& before);
/// The same for the environment as `tree` shows it.
Scene look_at(const python::Environment& env, const change::Tree& tree, const State& before, const Step* after);

using SharedScene = std::shared_ptr<const Scene>;

/// A component that also knows what a goal asks of it.
class GoalComponent : public change::Component {
 public:
  explicit GoalComponent(SharedScene scene) : scene_(std::move(scene)) {}
  /// By path from the environment's root. A file that the environment has already needs only its size and hash.
  virtual void add_files(const Goal& /*goal*/, FileSet& /*files*/) const {}
  /// Of files that are not ours to record. The order may refer to the goal.
  virtual std::optional<change::ReplacementOrder> replacement(const Goal& /*goal*/) const { return std::nullopt; }

 protected:
  const Scene& scene() const { return *scene_; }

 private:
  SharedScene scene_;
};

using ComponentPointer = std::shared_ptr<const GoalComponent>;
using MakeComponent = ComponentPointer(const SharedScene&);
MakeComponent zluda_component, alias_component, hook_component, import_site_component, launcher_component,
    torch_component, shipped_app_component;

change::Components components_of(Scene scene);
FileSet files_of(const Goal& goal, Scene scene);
std::vector<change::ReplacementOrder> replacements_of(const Goal& goal, const python::Environment& env);

/// Plans the files, the store and the state for `after.steps`. `fresh` has the bytes that the tree may lack,
/// and `updater` is for `plan_updater`.
void plan_steps(change::PlanBuilder& plan, const State& before, const change::Ledger& ledger, State after,
                const FileSet& fresh, const change::PlanOptions& options, const Bytes& updater = nullptr);
/// Where a shipped app's own zludapack.exe could not read the state that is being written, `spare` takes its place.
void plan_updater(change::PlanBuilder& plan, State& after, const Bytes& spare);

/// The hook's files, from site-packages. `root` leads from the hook's folder to the one that holds `zluda`.
FileSet hook_files(const bundle::HookNames& names, const std::string& root, const Goal& goal,
                   const Strings& preloaded_aliases = {});
/// The `config.json` of a hook that came by extracting an overlay.
std::optional<std::string> overlay_hook_config(const python::Environment& env);
/// The hook's folder, if the environment's Python runs a wheel's.
std::optional<Path> find_wheel_hook(const python::Environment& env);
/// The build that a `config.json` names.
catalog::Build build_in_hook_config(std::string_view text);

RelPath kernel_pack_folder();
inline RelPath launcher_path() { return change::app_root() / python::kLauncherName; }
inline RelPath updater_path() { return RelPath("zludapack.exe"); }
/// A shipped runtime was packed without NVIDIA's DLLs. This refuses what needs them, until pip has brought them back.
std::optional<Error> lack_of_nvidia_dlls(const Scene& scene);
/// What a swap of torch moves out.
std::vector<RelPath> paths_leaving(const python::Environment& env, const torch::TorchSwap& swap,
                                   const std::vector<torch::InstalledPackage>& installed);

/// The step's files below a folder, by hash alone: their bytes are in the environment.
FileSet recorded_files(const Step& step, const RelPath& folder);
catalog::ZludaFiles recorded_zluda(const Step& step);

}  // namespace zludapack::components
