#include "components/goal.hpp"

#include "catalog/build_json.hpp"
#include "catalog/hook_data.hpp"
#include "util/embedded.hpp"

namespace zludapack::components {
namespace {

constexpr std::string_view kHookSource = "installer/hook/";

std::string hook_config(const std::string& root, const std::optional<catalog::ZludaFiles>& zluda,
                        const Choices& choices, const Strings& preloaded_aliases) {
  Json config = {{"format", 1}, {"root", root}};
  // In this order, an update writes the same bytes for ZLUDA as every release has packed.
  if (zluda) {
    config.update({{"mode", mode_name(choices.mode)},
                   {"build", zluda->build},
                   {"alias_sizes", Json::object()},
                   {"runtime", hip::runtime_name(zluda->build.rocm)},
                   {"hip_path", choices.hip_path}});
    for (const auto& [name, content] : zluda->aliases()) config["alias_sizes"][name.str()] = content.size;
  } else {
    config["backend"] = choices.backend;
  }
  config.update({{"gpu", gpu_json(choices.gpu)},
                 {"adapt", choices.adapt},
                 {"rocblas", choices.rocblas.empty() ? Json() : Json(kernel_pack_folder())}});
  if (!choices.gfx.empty()) config["gfx"] = choices.gfx;
  if (choices.gpu) config["integrated_first"] = choices.is_integrated_first;
  if (!choices.kept_packages.empty()) config["torch"] = choices.kept_packages;
  if (!choices.start.empty()) config["start"] = choices.start;
  if (!choices.unhidden.empty()) config["unhidden"] = choices.unhidden;
  if (!preloaded_aliases.empty()) config["preloaded_aliases"] = preloaded_aliases;
  std::string text = dump_json(config) + "\n";
  if (zluda) change::require_readable([&] { build_in_hook_config(text); });
  return text;
}

std::string hook_pth(std::string_view module) {
  std::set<std::string> watched;
  const catalog::PackageRules rules = catalog::package_rules();
  for (const auto& rule : rules.hidden) watched.insert(split(rule.module, '.').at(0));
  for (const auto& moved : rules.moved) watched.insert(split(moved, '.').at(0));
  const std::string text = replace_all(std::string(embedded_files().at("installer/hook.pth")), "MODULE", module);
  return replace_all(text, "WATCHED", join({watched.begin(), watched.end()}, "\", \""));
}

/// A newer hook may need settings that this program does not know. They stay as its maker's program wrote them.
Content with_newer_settings(const Content& ours, const Content* makers) {
  if (makers == nullptr) return ours;
  const auto merge = [&](Json config) {
    const Json own = parse_json(ours.read());
    const Json format = config.at("format");
    config.update(own);
    config["format"] = format;
    return Content::of_text(dump_json(config) + "\n");
  };
  return read_json(makers->read(), merge, [](const std::string& problem) {
    return bad_archive("the new version's config.json is damaged: " + problem);
  });
}

/// The Python package that prepares the backend when torch is imported, and the `.pth` file that starts it.
class HookComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  change::Description describe(const RelPath& /*path*/) const override { return {"of the start-up hook"}; }
  bool claims(const RelPath& path) const override {
    const auto inside = path.below(module_);
    return inside ? !inside->parent() : path.key() == pth_.key();
  }

  void add_files(const Goal& goal, FileSet& files) const override {
    if (!goal.choices.hook) return;
    const FileSet own = hook_files(bundle::kInstalledHook, "../../..", goal);
    const RelPath config = RelPath(std::string(bundle::kInstalledHook.module)) / "config.json";
    files.add_all(python::bundled_site_packages(), goal.hook_code.empty() ? own : goal.hook_code);
    files.put(python::bundled_site_packages() / config,
              with_newer_settings(*own.find(config), goal.hook_code.find(config)));
  }

  /// Python may start at any moment, and the `.pth` file must never name a missing module.
  change::Handling handling(const RelPath& path) const override { return {.activates = path.key() == pth_.key()}; }
  change::Leftovers leftovers() const override {
    const Path& root = scene().env.root;
    if (root.empty() || !is_file(locate(root, (module_ / "config.json").str()))) return {};
    // An overlay's hook was there before us, and `uninstall` gives it back.
    if (overlay_hook_config(scene().env)) return {};
    change::Leftovers found{{pth_}, {module_}};
    for (const auto& [name, info] : read_folder(locate(root, module_.str()))) {
      const bool is_the_hooks = name == "config.json" || name == "catalogue.json" ||
                                embedded_files().contains(std::string(kHookSource) + name);
      if (info.kind == FileKind::File && is_the_hooks) found.files.push_back(module_ / name);
    }
    return found;
  }

 private:
  RelPath module_ = python::bundled_site_packages() / bundle::kInstalledHook.module;
  RelPath pth_ = python::bundled_site_packages() / bundle::kInstalledHook.pth;
};

}  // namespace

ComponentPointer hook_component(const SharedScene& scene) { return std::make_shared<HookComponent>(scene); }

FileSet hook_files(const bundle::HookNames& names, const std::string& root, const Goal& goal,
                   const Strings& preloaded_aliases) {
  const RelPath module{std::string(names.module)};
  FileSet files;
  for (const auto& [name, text] : embedded_files()) {
    // Its subfolder is the start check, which runs from a copy.
    if (name.starts_with(kHookSource) && is_bare_name(name.substr(kHookSource.size())))
      files.add(module / name.substr(kHookSource.size()), Content::of_text(std::string(text)));
  }
  files.add(module / "config.json", Content::of_text(hook_config(root, goal.zluda, goal.choices, preloaded_aliases)));
  files.add(module / "catalogue.json", Content::of_text(goal.hook_facts));
  files.add(RelPath(std::string(names.pth)), Content::of_text(hook_pth(names.module)));
  return files;
}

std::optional<std::string> overlay_hook_config(const python::Environment& env) {
  const auto config = read_text(locate(env.site(), bundle::kInstalledHook.module) / "config.json");
  return config && has_text(*config, "\"preloaded_aliases\"") ? config : std::nullopt;
}

std::optional<Path> find_wheel_hook(const python::Environment& env) {
  for (const auto& site : python::site_folders(env)) {
    if (is_file(locate(site, bundle::kWheelHook.pth))) return locate(site, bundle::kWheelHook.module);
  }
  return std::nullopt;
}

catalog::Build build_in_hook_config(std::string_view text) {
  const auto read = [](const Json& json) {
    require_format(json, 1, "the hook's config.json", Fault::Unsuitable);
    return json.at("build").get<catalog::Build>();
  };
  return read_json(text, read, [](const std::string& problem) {
    return bad_archive("the hook's config.json is damaged: " + problem);
  });
}

}  // namespace zludapack::components
