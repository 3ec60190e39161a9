#include "install/supply.hpp"

#include <set>

#include "base/parallel.hpp"
#include "install/store.hpp"

namespace zludapack {

Supply::Supply(Survey& survey, const State& before, const FileSet& fresh) : survey_(survey), before_(before) {
  for (const auto& [path, content] : fresh) {
    if (content.open) fresh_.emplace(content.digest(), content);
  }
}

std::optional<Content> Supply::content_of(const FileRecord& file) {
  if (const auto at = fresh_.find(file.sha256); at != fresh_.end()) return at->second;
  if (auto stored = open_stored(survey_.env().root, file)) return stored;
  if (before_.current() == nullptr) return std::nullopt;
  for (const auto& installed : before_.current()->files) {
    if (installed.sha256 != file.sha256 || survey_.is_behind_link(installed.path)) continue;
    if (const auto found = survey_.file(installed.path); found && found->sha256 == file.sha256)
      return survey_.content_at(*found);
  }
  return std::nullopt;
}

void Supply::update_store(PlanBuilder& plan, const std::vector<Step>& steps) {
  const Path& root = survey_.env().root;
  std::set<RelPath> needed;
  std::vector<std::pair<const FileRecord*, Content>> copies;
  if (!steps.empty()) {
    for (const auto& file : steps.back().files) {
      if (!needed.insert(store_path(file.sha256)).second || open_stored(root, file)) continue;
      if (const auto content = content_of(file)) copies.emplace_back(&file, *content);
    }
  }
  parallel_for(copies.size(), default_jobs(), [&](size_t i) { copies[i].second = store_copy(copies[i].second); });
  for (const auto& [file, copy] : copies) {
    plan.discard(store_path(file->sha256));
    plan.put(plan.stage(copy), store_path(file->sha256), copy.digest(), steps.back().is_optional(file->path));
  }
  for (const auto& step : steps) {
    for (const auto& file : step.files) needed.insert(store_path(file.sha256));
  }
  for (const auto& name : list_folder(root / survey_.place(state_path("store")), "*.tar.zst")) {
    if (!needed.contains(state_path("store") / name)) plan.take(state_path("store") / name, false);
  }
}

}  // namespace zludapack
