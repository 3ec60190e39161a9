#include "observe/app_files.hpp"

#include <fmt/format.h>

#include <ranges>

#include "components/goal.hpp"
#include "observe/shared_files.hpp"

namespace zludapack::observe {
namespace {

enum class Condition { Sound, Missing, Pips, Changed };

Condition condition_of(const change::Roots& roots, const FileRecord& file, change::PathHistory history,
                       const change::Component& component, Depth depth) {
  const Path path =
      file.path.below(change::app_root()) ? roots.of(file.path) : roots.env / spelled(roots.env, file.path);
  if (!is_file(path)) return Condition::Missing;
  try {
    const Content found = Content::of_bytes(open_file(path));
    const bool is_bulk = file.size > 16 * kMiB || file.path.below(components::kernel_pack_folder());
    const bool by_size = depth == Depth::AfterChange || (depth == Depth::Quick && is_bulk);
    if (by_size && found.size == file.size) return Condition::Sound;
    history.ours = {file.sha256};
    const change::Owner owner = history.who_wrote(found.digest());
    if (owner == change::Owner::Us || component.accepts(found)) return Condition::Sound;
    return owner == change::Owner::PackageManager && !history.recorded_hash.empty() ? Condition::Pips
                                                                                    : Condition::Changed;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
    return Condition::Missing;
  }
}

void compare_backups(const python::Environment& env, const components::State& state,
                     const change::Components& components, Depth depth, FileFaults& faults) {
  std::vector<Condition> conditions(state.originals.size(), Condition::Sound);
  parallel_for(conditions.size(), default_jobs(), [&](size_t i) {
    const change::Original& original = state.originals[i];
    if (!components.of(original.file.path).may_come_back(original.file.path, original.recorded_hash)) return;
    conditions[i] = condition_of({env.root}, {original.kept_at, original.file.size, original.file.sha256}, {},
                                 components.of(original.kept_at), std::max(depth, Depth::Quick));
  });
  for (size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i] == Condition::Sound) continue;
    faults.lost_backups.push_back(state.originals[i].file.path.name());
    faults.pip_has_lost_backup = faults.pip_has_lost_backup || !state.originals[i].recorded_hash.empty();
  }
  faults.has_changed_backup = contains(conditions, Condition::Changed);
}

}  // namespace

FileFaults compare_files(const python::Environment& env, const components::State& state, const python::Torch& torch,
                         Depth depth) {
  const components::Step& step = *state.current();
  const bool is_own = torch.place == python::TorchPlace::Own || torch.place == python::TorchPlace::Linked;
  const change::Components components =
      components::components_of({env, is_own ? std::optional(torch) : std::nullopt, state, step});
  std::vector<Condition> conditions(step.files.size());
  parallel_for(conditions.size(), default_jobs(), [&](size_t i) {
    const FileRecord& file = step.files[i];
    const change::Component& component = components.of(file.path);
    conditions[i] = condition_of({env.root, state.app}, file, {.recorded_hash = component.recorded_hash(file.path)},
                                 component, depth);
  });
  FileFaults faults;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const RelPath& path = step.files[i].path;
    if (conditions[i] == Condition::Changed) faults.changed.push_back(change::display_name(path));
    if (conditions[i] == Condition::Pips) faults.put_back_by_pip.push_back(change::display_name(path));
    if (conditions[i] == Condition::Missing)
      (components.of(path).handling(path).optional ? faults.missing_but_optional : faults.missing)
          .push_back(change::display_name(path));
  }
  if (faults.put_back_by_pip.empty()) compare_backups(env, state, components, depth, faults);
  for (const auto& file : find_overwritten_files(env, state, torch, depth))
    faults.overwritten.push_back(file.path.name());
  return faults;
}

std::vector<FileRecord> find_lost_files(const python::Torch& torch) {
  const Path site = torch.folder.parent();
  std::vector<FileRecord> lost;
  torch.for_each_record([&](const python::Record& record) {
    for (const auto& [path, hash, size] : record.rows()) {
      const bool is_module = path.ends_with(".py") || path.ends_with(".pyd");
      const bool is_needed = torch.build.is_rocm() ? !has_text(path, "/include/") && !path.ends_with(".lib") &&
                                                         !has_text(path, ".dist-info/")
                                                   : is_module && path.starts_with("torch/");
      const auto sha256 = python::parse_record_hash(hash);
      if (!is_needed || !sha256 || path.starts_with("torch/testing/_internal/") || RelPath::problem(path)) continue;
      if (!is_file(site / path) && !is_file(locate(site, path)))
        lost.push_back({python::bundled_site_packages() / RelPath(path), size.value_or(0), *sha256});
    }
  });
  return lost;
}

KeptPackages kept_for_undoing(const python::Environment& env, const components::State& state) {
  const change::DiskTree tree({env.root});
  KeptPackages kept;
  for (const auto& step : state.steps) {
    for (const auto& replacement : step.replacements) {
      if (replacement.is_gone(tree)) continue;
      kept.size += replacement.disk_usage(tree);
      for (const auto& [name, old_version, new_version] : replacement.packages) {
        if (!old_version.empty()) kept.names.push_back(fmt::format("{} {}", name, old_version));
      }
    }
  }
  return kept;
}

std::optional<DamagedCopy> find_damaged_copy(const python::Environment& env, const components::State& state) {
  const change::DiskTree tree({env.root});
  bool is_next = true;
  for (const auto& step : std::views::reverse(state.steps)) {
    for (const auto& replacement : step.replacements) {
      // An app's older versions are looked at when their turn comes, since there can be hundreds.
      const bool matters = (is_next || !replacement.policy.is_app_version) && !replacement.is_gone(tree);
      const Strings lost = matters ? change::Undoing(tree, replacement, is_next).lost : Strings();
      is_next = false;
      if (!lost.empty()) return DamagedCopy{replacement.packages[0], lost};
    }
  }
  return std::nullopt;
}

}  // namespace zludapack::observe
