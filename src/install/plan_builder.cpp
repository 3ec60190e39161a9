#include "install/plan_builder.hpp"

#include <set>

#include "bundle/index.hpp"

namespace zludapack {
namespace {

/// Python may start at any moment. The `.pth` file must come last and go first, or it would name a missing module.
bool starts_hook(const RelPath& path) { return path.key().ends_with(".pth"); }

}  // namespace

int PlanBuilder::take(const RelPath& path, bool precious) {
  plan_.takes.push_back({survey_.place(path), ++slots_, precious, survey_.record_hash(path)});
  return slots_;
}

int PlanBuilder::stage(Content content) {
  plan_.staged.emplace(++slots_, std::move(content));
  return slots_;
}

void PlanBuilder::put(int slot, const RelPath& path, const Digest& sha256, bool optional) {
  const auto parent = path.parent();
  plan_.puts.push_back({slot, parent ? survey_.place(*parent) / path.name() : path, sha256, optional});
}

void PlanBuilder::discard(const RelPath& path) {
  if (inspect(survey_.env().root / survey_.place(path)).kind == FileKind::File && !is_taken(path)) take(path, false);
}

void PlanBuilder::keep(const RelPath& path) {
  std::erase_if(plan_.takes, [&](const Take& take) { return take.path == survey_.place(path); });
}

bool PlanBuilder::is_taken(const RelPath& path) const {
  return std::ranges::find(plan_.takes, survey_.place(path), &Take::path) != plan_.takes.end();
}

RelPath PlanBuilder::free_backup_path(const std::string& name) {
  for (int& number = backup_numbers_[backup_path(name).key()];;) {
    RelPath path = backup_path(name, ++number);
    if (inspect(survey_.env().root / survey_.place(path)).kind == FileKind::Missing) return path;
  }
}

void PlanBuilder::show(Change::Kind kind, const RelPath& path, std::string note) {
  plan_.changes.push_back({kind, survey_.place(path), std::move(note)});
}

void PlanBuilder::add_missing_folders() {
  std::set<RelPath> missing;
  for (const auto& put : plan_.puts) {
    for (auto folder = put.path.parent(); folder && folder->str() != kStateFolder; folder = folder->parent()) {
      const FileKind kind = inspect(survey_.env().root / *folder).kind;
      if (kind == FileKind::Folder) break;
      if (kind != FileKind::Missing) {
        throw Error(Fault::Unsuitable, "in-the-way",
                    (survey_.env().root / *folder).display() + " should be a folder, and is not",
                    "move it out of the environment");
      }
      require_ours_to_change(*folder / "file.dll");
      missing.insert(*folder);
    }
  }
  plan_.new_folders.assign(missing.begin(), missing.end());
}

void PlanBuilder::settle_folders(const State& before, State& after) {
  std::set<RelPath> ours(before.folders.begin(), before.folders.end());
  ours.insert(adopted_.begin(), adopted_.end());
  for (const auto& folder : plan_.new_folders) {
    if (!folder.str().starts_with(kStateFolder)) ours.insert(folder);
  }
  std::set<RelPath> unused{state_path("originals"), state_path("store")};
  for (const auto& folder : ours) {
    const auto is_inside = [&](const FileRecord& file) { return file.path.below(folder).has_value(); };
    if (after.current() != nullptr && std::ranges::any_of(after.current()->files, is_inside)) {
      after.folders.push_back(folder);
    } else {
      unused.insert(survey_.place(folder));
    }
  }
  // `pip uninstall` left these behind for the sake of our files, and an empty torch would still import.
  if (!survey_.torch() && std::ranges::any_of(plan_.takes, is_in_torch_lib, &Take::path)) {
    const RelPath lib = survey_.place(torch_lib_in(bundled_site_packages()));
    unused.insert({lib, *lib.parent()});
  }
  plan_.old_folders.assign(unused.rbegin(), unused.rend());
}

Plan PlanBuilder::finish(const State& before, State after) {
  add_missing_folders();
  settle_folders(before, after);
  const Content text = Content::of_text(format_state(after));
  if (after.steps.empty() || text.digest() != sha256_of(format_state(before))) {
    discard(state_path("state.json"));
    if (!after.steps.empty()) put(stage(text), state_path("state.json"), text.digest());
  }
  std::ranges::stable_partition(plan_.takes, starts_hook, &Take::path);
  std::ranges::stable_partition(plan_.puts, std::not_fn(starts_hook), &Put::path);
  return std::move(plan_);
}

}  // namespace zludapack
