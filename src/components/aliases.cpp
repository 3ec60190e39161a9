#include "components/goal.hpp"
#include "python/advice.hpp"

namespace zludapack::components {
namespace {

const RelPath& torch_lib() {
  static const RelPath folder = bundle::torch_lib_in(python::bundled_site_packages());
  return folder;
}

/// ZLUDA's DLLs in `torch/lib`, under the names of NVIDIA's, which they displace.
class AliasComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  change::Description describe(const RelPath& path) const override {
    return {.place = "in " + path.parent().value().display(), .noun = "DLL", .lists_names = true};
  }
  bool recognises(const Content& file) const override { return catalog::is_zluda_dll(file); }
  bool is_behind_link() const override { return scene().torch && scene().torch->place == python::TorchPlace::Linked; }

  bool claims(const RelPath& path) const override {
    return matches_glob("Lib/site-packages/torch/lib/*.dll", path.str());
  }

  bool uses_folder(const RelPath& folder) const override {
    return folder.key() == torch_lib().key() || folder.key() == torch_lib().parent().value().key();
  }

  void add_files(const Goal& goal, FileSet& files) const override {
    if (!goal.zluda || goal.choices.mode != Mode::Replace) return;
    files.add_all(torch_lib(), goal.zluda->aliases());
    if (!scene().before.shipped || !scene().torch) return;
    // A runtime has no NVIDIA DLL to put back where a release has fewer aliases, and torch imports it all the same.
    const auto comes_with_update = [&](const RelPath& path) {
      return goal.app_files && std::ranges::count(goal.app_files->arriving, path, &FileEntry::path) > 0;
    };
    for (const auto& file : scene().before.current()->files) {
      if (claims(file.path) && files.find(file.path) == nullptr && recorded_hash(file.path).empty() &&
          !comes_with_update(file.path))
        files.add(file.path, {file.size, file.sha256, {}});
    }
  }

  change::Handling handling(const RelPath& path) const override {
    if (!scene().after) return {};
    change::Handling handling{.withheld = !has_torch_for(&*scene().after)};
    for (const auto& alias : scene().after->aliases()) {
      if (same_name(alias.to, path.name()) && !alias.keep_original_as.empty())
        handling.keep_original_as = torch_lib() / alias.keep_original_as;
    }
    return handling;
  }

  std::string recorded_hash(const RelPath& path) const override {
    const python::RecordRow* row = scene().torch ? scene().torch->row_of_dll(path.name()) : nullptr;
    return row == nullptr ? "" : row->hash;
  }

  bool may_come_back(const RelPath& path, const std::string& old_hash) const override {
    if (const std::string now = recorded_hash(path); !now.empty()) return now == old_hash;
    // Where RECORD cannot tell, the kind of torch does: people delete it to save space, and a runtime's has no row.
    const State& state = scene().before;
    if (old_hash.empty() && !state.shipped) return true;
    if (!scene().torch) return is_file(locate(scene().env.site(), "torch/__init__.py"));
    return has_torch_for(old_hash.empty() ? state.first_on_zluda() : state.current());
  }

  // A runtime's RECORD has no rows for NVIDIA's DLLs, and its bundle has them.
  bool can_be_had_again(const change::Original& original) const override {
    return change::Component::can_be_had_again(original) || (original.recorded_hash.empty() && scene().before.shipped);
  }

  Fix way_to_get_originals() const override {
    return scene().torch ? python::PackageTool(scene().env, "torch")
                               .reinstall_torch(scene().torch->build, "get torch's own files back with")
                         : Fix();
  }

  Fix way_round_link() const override {
    return to_install(scene().env.root, {.mode = Mode::Preload}, "leave torch's files alone with");
  }

  // `pip uninstall` leaves these behind for the sake of our files, and an empty torch would still import.
  std::vector<RelPath> folders_left_empty() const override {
    if (scene().torch) return {};
    return {torch_lib(), torch_lib().parent().value()};
  }

 private:
  /// Without a step to go by, any torch for CUDA will do.
  bool has_torch_for(const Step* step) const {
    const auto& torch = scene().torch;
    return torch &&
           !python::build_problem(
               torch->build, step != nullptr && step->build ? step->build->torch_cuda : Strings{torch->build.cuda}, "");
  }
};

}  // namespace

ComponentPointer alias_component(const SharedScene& scene) { return std::make_shared<AliasComponent>(scene); }

std::optional<Error> lack_of_nvidia_dlls(const Scene& scene) {
  const State& state = scene.before;
  const auto& torch = scene.torch;
  if (state.shipped && state.current()->is_variant()) {
    return Error(Fault::Unsuitable, "shipped-runtime", "this app runs on its maker's PyTorch, and has no ZLUDA",
                 to_remove_app(scene.env.root));
  }
  const Step* first = state.shipped ? state.first_on_zluda() : nullptr;
  if (first == nullptr || !torch || python::build_problem(torch->build, first->build.value().torch_cuda, ""))
    return std::nullopt;
  const auto is_recorded = [&](const catalog::AliasRule& alias) { return torch->row_of_dll(alias.to) != nullptr; };
  const auto was_recorded = [](const change::Original& original) { return !original.recorded_hash.empty(); };
  if (torch->record ? std::ranges::any_of(first->aliases(), is_recorded)
                    : std::ranges::any_of(state.originals, was_recorded))
    return std::nullopt;
  return Error(Fault::Unsuitable, "shipped-runtime",
               "this runtime was packed without NVIDIA's DLLs, so there are none to go back to",
               scene.env.is_shipped_app() ? to_remove_app(scene.env.root)
                                          : python::PackageTool(scene.env, "torch").reinstall_torch(torch->build));
}

}  // namespace zludapack::components
