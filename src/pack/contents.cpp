#include "pack/contents.hpp"

#include <fmt/format.h>

#include "catalog/hook_data.hpp"
#include "components/goal.hpp"

namespace zludapack::pack {
namespace {

python::TorchBuild require_patchable(const FileSet& files, const catalog::Build& build) {
  const RelPath lib = bundle::torch_lib_in(python::bundled_site_packages());
  const auto found = torch_in(files);
  const std::string hint =
      fmt::format("put a Windows torch for CUDA {} into the runtime", join(build.torch_cuda, " or "));
  if (!found)
    throw Error(Fault::Unsuitable, "torch-missing", "the runtime has no torch",
                Fix(hint).or_else("to pack only an app's variants, take `rocm` out of [matrix]"));
  const python::TorchBuild& torch = *found;
  if (const auto problem = python::build_problem(torch, build.torch_cuda, build.name())) throw problem->with_fix(hint);

  const auto refuse = [](const RelPath& sign) {
    throw Error(Fault::Unsuitable, "bad-base", fmt::format("the tree is already patched: it has {}", sign.display()),
                "start from one with an untouched torch; `zludapack uninstall` undoes an install of ours");
  };
  for (const auto& sign :
       {change::state_path("state.json"), RelPath(std::string(bundle::kIndexName)),
        bundle::zluda_folder() / "nvcuda.dll", python::bundled_site_packages() / bundle::kInstalledHook.pth,
        python::bundled_site_packages() / bundle::kWheelHook.pth}) {
    if (files.find(sign) != nullptr) refuse(sign);
  }
  for (const auto& alias : build.aliases) {
    const Content* original = files.find(lib / alias.to);
    if (original != nullptr && catalog::is_zluda_dll(*original)) refuse(lib / alias.to);
    if (alias.keep_original_as.empty()) continue;
    if (files.find(lib / alias.keep_original_as) != nullptr) refuse(lib / alias.keep_original_as);
    if (original == nullptr) {
      throw Error(Fault::Unsuitable, "bad-base",
                  fmt::format("the runtime lacks NVIDIA's {}, which {} needs", alias.to, build.name()),
                  "reinstall its torch, and do not exclude that file");
    }
  }
  return torch;
}

/// Whether this release needs the DLL that an alias replaces, or an upgrade could.
bool needs_original(const catalog::AliasRule& alias, const catalog::Catalog& catalog) {
  const auto keeps_it = [&](const catalog::AliasRule& rule) {
    return same_name(rule.to, alias.to) && !rule.keep_original_as.empty();
  };
  return keeps_it(alias) || std::ranges::any_of(catalog.alias_sets, [&](const auto& set) {
           return std::ranges::any_of(set.second.dlls, keeps_it);
         });
}

/// The base as it stands before the install. No RECORD lists NVIDIA's DLLs, since pip could not restore them.
FileSet without_replaced_dlls(FileSet files, const catalog::Build& build, const catalog::Catalog& catalog) {
  std::vector<RelPath> replaced;
  std::vector<FileEntry> kept;
  for (const auto& alias : build.aliases) {
    replaced.push_back(bundle::torch_lib_in(python::bundled_site_packages()) / alias.to);
    const Content* original = files.find(replaced.back());
    if (original != nullptr && needs_original(alias, catalog)) kept.push_back({replaced.back(), *original});
  }
  leave_out(files, replaced);
  for (const auto& [path, content] : kept) files.put(path, content);
  return files;
}

FileSet with_site_packages_on(FileSet files) {
  std::vector<FileEntry> kept;
  for (const auto& [path, content] : files) {
    if (!python::is_pth_name(path.str()) || python::imports_site(content.read())) continue;
    kept.push_back({path, Content::of_text(python::with_import_site(decode_text(content.read())))});
    kept.push_back(python::no_user_site());
  }
  for (const auto& [path, content] : kept) files.put(path, content);
  return files;
}

void carry_out(const change::Plan& plan, FileSet& files) {
  std::map<int, Content> slots = plan.staged;
  for (const auto& take : plan.takes) {
    slots.emplace(take.slot, *files.find(take.path));
    files.remove(take.path);
  }
  for (const auto& put : plan.puts) files.add(put.path, slots.at(put.slot));
}

/// An install sets aside what is in its way. For torch's DLLs that is expected.
void warn_of_files_set_aside(const change::Plan& plan, Reporter& reporter) {
  for (const auto& take : plan.takes) {
    const auto put = std::ranges::find(plan.puts, take.slot, &change::Put::slot);
    if (put == plan.puts.end() || take.path.below(bundle::torch_lib_in(python::bundled_site_packages()))) continue;
    reporter.warn(fmt::format("{} is in ZLUDA's way, and is packed as {}", take.path.display(), put->path.display()),
                  "if the app needs that file, give it another place");
  }
}

/// A wheel's name must have PEP 440's normal form, and ours adds a label of its own.
bool is_package_version(const std::string& text) {
  const auto version = python::PackageVersion::parse(text);
  return version && version->normal_form() == text && version->local.empty();
}

}  // namespace

std::optional<python::TorchBuild> torch_in(const FileSet& runtime) {
  const Content* version = runtime.find(python::bundled_site_packages() / "torch/version.py");
  if (version == nullptr) return std::nullopt;
  python::TorchBuild torch = python::parse_torch_version(decode_text(version->read()));
  torch.for_linux = runtime.find(bundle::torch_lib_in(python::bundled_site_packages()) / "libtorch.so") != nullptr;
  return torch;
}

bundle::BundleContents variant_contents(RuntimeBase base, const catalog::Variant& variant) {
  const auto torch = torch_in(base.files);
  const auto refuse = [&](const std::string& problem) {
    throw Error(Fault::Unsuitable, "bad-app", fmt::format("the variant {} {}", variant.name, problem),
                "pin a Windows torch for its cards in its `lock` or `requirements`, with that torch's index");
  };
  if (torch && torch->for_linux) refuse("has a torch for Linux");
  if (base.files.find(change::state_path("state.json")) != nullptr) refuse("has a base that is patched already");
  for (const auto& card : torch ? variant.cards : Strings()) {
    if (card.starts_with("gfx") ? !torch->is_rocm() : torch->cuda.empty())
      refuse(fmt::format("is for {}, which its torch {} cannot use", card, torch->version));
  }
  bundle::BundleContents contents{with_site_packages_on(std::move(base.files)),
                                  {.is_runtime = true, .inputs = base.inputs}};
  const components::State state{.steps = {{.choices = components::Choices::of_variant()}}, .shipped = true};
  contents.files.add(change::state_path("state.json"), Content::of_text(components::format_state(state)));
  return contents;
}

bundle::BundleContents overlay_contents(const catalog::ZludaFiles& release, const catalog::Catalog& catalog) {
  const components::Goal goal{release, {.hook = false}, catalog::facts_for_hook(catalog, catalog.profiles)};
  FileSet files = components::files_of(goal, {});
  Strings preloaded;
  for (const auto& alias : release.build.aliases) {
    if (alias.keep_original_as.empty()) continue;
    files.remove(bundle::torch_lib_in(python::bundled_site_packages()) / alias.to);
    preloaded.push_back(alias.to);
  }
  if (!preloaded.empty())
    files.add_all(python::bundled_site_packages(),
                  components::hook_files(bundle::kInstalledHook, "../../..", goal, preloaded));
  const bundle::BundleIndex index{.build = release.build};
  // The top folder of an overlay is somebody else's.
  files.put(bundle::zluda_folder() / bundle::kNoticesName, notices_for(files, index));
  return {std::move(files), index};
}

bundle::BundleContents runtime_contents(RuntimeBase base, const catalog::ZludaFiles& release,
                                        const catalog::Catalog& catalog, Reporter& reporter) {
  const python::Torch torch{require_patchable(base.files, release.build)};
  bundle::BundleContents contents{
      with_site_packages_on(without_replaced_dlls(std::move(base.files), release.build, catalog)),
      {.is_runtime = true, .build = release.build, .inputs = base.inputs}};
  const FileSet files = components::files_of({release, {}, catalog::facts_for_hook(catalog, catalog.profiles)}, {});
  const components::Step step{release.build, {}, files.records()};
  const change::SetTree tree(contents.files);
  change::Survey survey(tree, components::components_of({.torch = torch, .after = step}));
  change::PlanBuilder plan(survey, "pack");
  components::plan_steps(plan, {}, {}, {.steps = {step}, .shipped = true}, files, {});
  const change::Plan changes = plan.finish();
  warn_of_files_set_aside(changes, reporter);
  carry_out(changes, contents.files);
  return contents;
}

std::vector<FileEntry> wheel_contents(const catalog::ZludaFiles& release, bundle::BundleIndex index,
                                      const catalog::Catalog& catalog) {
  const catalog::Build& build = release.build;
  if (!is_package_version(build.release)) {
    throw usage_error(fmt::format("a wheel needs a release that is a version, and \"{}\" is not", build.release),
                      "name the release like 3.9.5 or 3.9.6.dev1, with --release or in the manifest");
  }
  const RelPath module{std::string(bundle::kWheelHook.module)};
  FileSet files = components::hook_files(
      bundle::kWheelHook, ".", {release, {.mode = Mode::Preload}, catalog::facts_for_hook(catalog, catalog.profiles)});
  files.add_all(module / bundle::zluda_folder(), release.files);
  // Listed, so that pip removes it once the hook has written to it.
  files.add(module / change::kHookMarker, Content::of_text(""));
  index.build = build;
  index.files = files.records();

  const std::string version = fmt::format("{}+rocm{}", build.release, build.rocm);
  const RelPath info(fmt::format("zluda_runtime-{}.dist-info", version));
  std::vector<FileEntry> entries;
  for (const auto& file : files) entries.push_back(file);
  const auto add_text = [&](std::string_view name, std::string text) {
    entries.push_back({info / name, Content::of_text(std::move(text))});
  };
  add_text("METADATA",
           fmt::format(
               "Metadata-Version: 2.1\nName: zluda-runtime\nVersion: {}\nSummary: {}, loaded when torch is imported\n"
               "License: {}\nRequires-Python: >=3.8\n",
               version, build.label(), build.license.empty() ? "UNKNOWN" : printable(build.license)));
  add_text("WHEEL", "Wheel-Version: 1.0\nGenerator: zludapack\nRoot-Is-Purelib: false\nTag: py3-none-win_amd64\n");
  entries.push_back({info / "licenses" / bundle::kNoticesName, notices_for(files, index)});
  entries.push_back({info / bundle::kIndexName, bundle::format_index(index)});
  std::vector<python::RecordRow> rows;
  rows.reserve(entries.size() + 1);
  for (const auto& [path, content] : entries) rows.push_back(python::RecordRow::of(path.str(), content));
  rows.push_back({(info / "RECORD").str()});
  add_text("RECORD", python::format_record(rows));
  return entries;
}

}  // namespace zludapack::pack
