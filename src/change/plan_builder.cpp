#include "change/plan_builder.hpp"

#include <fmt/format.h>

#include "change/work.hpp"

namespace zludapack {

int PlanBuilder::take(const RelPath& path, bool precious) {
  plan_.takes.push_back({survey_.place(path), ++slots_, precious, survey_.recorded_hash(path)});
  return slots_;
}

int PlanBuilder::stage(Content content) {
  plan_.staged.emplace(++slots_, std::move(content));
  return slots_;
}

void PlanBuilder::put(int slot, const RelPath& path, const Digest& sha256, bool optional) {
  plan_.puts.push_back({slot, new_name(path), sha256, optional});
  make_way_for(plan_.puts.back().path);
}

void PlanBuilder::discard(const RelPath& path, const std::optional<RelPath>& origin) {
  if (survey_.kind(path) != FileKind::File || is_taken(path)) return;
  take(path, false);
  plan_.takes.back().origin = origin;
}

void PlanBuilder::give_up(const FileRecord& file, const std::optional<RelPath>& origin) {
  give_up(survey_.known(file.path));
  plan_.expendable.back().path = origin.value_or(file.path);
}

void PlanBuilder::keep(const RelPath& path) {
  std::erase_if(plan_.takes, [&](const Take& take) { return take.path == survey_.place(path); });
}

bool PlanBuilder::is_taken(const RelPath& path) const {
  return std::ranges::find(plan_.takes, survey_.place(path), &Take::path) != plan_.takes.end();
}

void PlanBuilder::move(const RelPath& from, const RelPath& to) {
  plan_.moves.push_back({survey_.place(from), new_name(to)});
  make_way_for(plan_.moves.back().to);
}

RelPath PlanBuilder::free_path(std::string_view folder, std::string_view name) {
  return zludapack::free_path(survey_.tree(), survey_.place(state_path(folder)), name, numbers_[fold_case(name)]);
}

RelPath PlanBuilder::new_name(const RelPath& path) {
  const auto parent = path.parent();
  return parent ? survey_.place(*parent) / path.name() : path;
}

void PlanBuilder::make_way_for(const RelPath& path) {
  for (auto folder = path.parent(); folder && *folder != app_root(); folder = folder->parent()) {
    // The transaction makes the first two.
    if (folder->str() == kStateFolder || *folder == work_folder() || missing_.contains(*folder)) break;
    const FileKind kind = survey_.tree().inspect(*folder).kind;
    if (kind == FileKind::Folder) break;
    if (kind != FileKind::Missing) {
      throw Error(Fault::Unsuitable, "in-the-way",
                  survey_.tree().location(*folder).display() + " should be a folder, and is not",
                  "move it out of the environment");
    }
    missing_.insert(survey_.components().writable_folder(*folder));
  }
}

std::vector<RelPath> PlanBuilder::folders_made() const {
  std::vector<RelPath> folders;
  std::ranges::remove_copy_if(missing_, std::back_inserter(folders), is_private);
  return folders;
}

Change& PlanBuilder::show(Change::Kind kind, const RelPath& path) {
  return plan_.changes.emplace_back(
      Change{kind, survey_.place(path), survey_.components().of(path).describe(survey_.place(path))});
}

void PlanBuilder::warn(std::string message, Fix fix) { plan_.warnings.push_back({std::move(message), std::move(fix)}); }

Plan PlanBuilder::finish() {
  const Components& components = survey_.components();
  for (const auto& take : plan_.takes) {
    for (const auto& folder : components.of(take.path).folders_left_empty()) remove_if_empty(folder);
  }
  plan_.new_folders.assign(missing_.begin(), missing_.end());
  plan_.old_folders.assign(unused_.rbegin(), unused_.rend());
  const auto activates = [&](const RelPath& path) { return components.of(path).handling(path).activates; };
  std::ranges::stable_partition(plan_.takes, activates, &Take::path);
  std::ranges::stable_partition(plan_.puts, std::not_fn(activates), &Put::path);
  return std::move(plan_);
}

}  // namespace zludapack
