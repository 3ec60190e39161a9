#include "change/planned_tree.hpp"

#include "change/work.hpp"

namespace zludapack {

PlannedTree::PlannedTree(const Roots& roots) : disk_(roots) { set(work_folder(), {.is_new_folder = true}); }

void PlannedTree::apply(const Plan& plan, size_t round) {
  for (const auto& [slot, content] : plan.staged) set(slot_path(round, slot), {.new_file = content});
  for (const auto& folder : plan.new_folders) set(folder, {.is_new_folder = true});
  for (const auto& [from, to] : plan.moves) move(from, to);
  for (const auto& take : plan.takes) move(take.path, slot_path(round, take.slot));
  for (const auto& put : plan.puts) move(slot_path(round, put.slot), put.path);
}

void PlannedTree::set(const RelPath& path, Entry entry) {
  entry.name = path.name();
  changed_.insert_or_assign(path.key(), std::move(entry));
}

void PlannedTree::move(const RelPath& from, const RelPath& to) {
  set(to, find(from));
  const std::string prefix = from.key() + "/";
  for (auto at = changed_.lower_bound(prefix); at != changed_.end() && at->first.starts_with(prefix);) {
    changed_.insert_or_assign(to.key() + "/" + at->first.substr(prefix.size()), at->second);
    at = changed_.erase(at);
  }
  set(from, {});
}

PlannedTree::Entry PlannedTree::find(const RelPath& path) const {
  for (std::optional<RelPath> above = path; above; above = above->parent()) {
    const auto at = changed_.find(above->key());
    if (at == changed_.end()) continue;
    if (*above == path) return at->second;
    return at->second.on_disk ? Entry{*at->second.on_disk / *path.below(*above)} : Entry();
  }
  return {path};
}

FileInfo PlannedTree::inspect(const RelPath& path) const {
  const Entry entry = find(path);
  if (entry.new_file) return {FileKind::File, entry.new_file->size};
  if (entry.is_new_folder) return {FileKind::Folder};
  return entry.on_disk ? disk_.inspect(*entry.on_disk) : FileInfo();
}

std::optional<std::string> PlannedTree::spelling(const RelPath& path) const {
  const Entry entry = find(path);
  if (!entry.is_there()) return std::nullopt;
  return entry.name.empty() ? disk_.spelling(entry.on_disk.value()) : entry.name;
}

Strings PlannedTree::names_in(const RelPath& folder) const {
  const std::string prefix = folder.key() + "/";
  const auto on_disk = find(folder).on_disk;
  Strings names = on_disk ? disk_.names_in(*on_disk) : Strings();
  std::erase_if(names, [&](const std::string& name) { return changed_.contains(prefix + fold_case(name)); });
  for (auto at = changed_.lower_bound(prefix); at != changed_.end() && at->first.starts_with(prefix); ++at) {
    if (at->second.is_there() && at->first.find('/', prefix.size()) == std::string::npos)
      names.push_back(at->second.name);
  }
  std::ranges::sort(names);
  return names;
}

Content PlannedTree::content(const RelPath& path, uint64_t size) const {
  return find(path).new_file.value_or(Content::of_file(location(path), size));
}

}  // namespace zludapack
