#include "observe/shared_files.hpp"

#include <ranges>

#include "catalog/catalog.hpp"
#include "observe/known_apps.hpp"

namespace zludapack::observe {
namespace {

/// The files of the latest swap of torch, with the times that they had when they were hashed.
std::vector<change::KnownFile> files_of_last_swap(const python::Environment& env, const components::State& state) {
  for (const auto& step : std::views::reverse(state.steps)) {
    for (const auto& replacement : step.replacements) {
      if (replacement.packages.at(0).name == "torch")
        return replacement.read_listing(change::DiskTree({env.root})).value_or(change::Listing()).new_files;
    }
  }
  return {};
}

}  // namespace

OtherTorches find_other_torches(const python::Environment& env, Reach reach, const catalog::Build* build) {
  OtherTorches found;
  std::vector<KnownApp> apps;
  try_to([&] { apps = known_apps(); });
  std::erase_if(apps, [&](const KnownApp& app) {
    // A shipped app is checked and repaired against its bundle alone, so it keeps its files to itself.
    return !app.is_set_up() || same_name(real_path(app.environment).str(), real_path(env.root).str()) ||
           is_file(app.environment / bundle::kIndexName) ||
           (reach == Reach::Link && !can_link(app.environment, env.root));
  });
  if (apps.empty()) return found;
  std::vector<catalog::AliasRule>& aliases = found.lenders.aliases;
  if (build != nullptr) aliases = build->aliases;
  // Scripts replace what they always have, whatever the user's manifest says.
  for (const auto& [name, set] : catalog::load_catalog(std::nullopt).alias_sets)
    aliases.insert(aliases.end(), set.dlls.begin(), set.dlls.end());
  for (const auto& app : apps) {
    try_to([&] {
      const auto torch = python::own_torch(python::open_environment(app.environment));
      if (!torch) return;
      uint64_t size = 0;
      for (const auto& file : torch::shareable_files(*torch, aliases)) {
        const Path path = locate(app.environment, file.path.str());
        if (inspect(path).size != file.size) continue;
        found.lenders.files.emplace(file.sha256, path);
        size += file.size;
      }
      found.sizes[torch->build.version] = std::max(found.sizes[torch->build.version], size);
    });
  }
  return found;
}

std::vector<FileRecord> find_overwritten_files(const python::Environment& env, const components::State& state,
                                               const python::Torch& torch, Depth depth) {
  if (state.shipped) return {};
  std::vector<FileRecord> overwritten;
  std::vector<std::pair<FileRecord, FileInfo>> unsure;
  for (const auto& file : torch::shareable_files(torch, state.current()->aliases())) {
    const Path path = locate(env.root, file.path.str());
    const FileInfo info = inspect(path);
    if (info.kind != FileKind::File || (torch.installer != "zludapack" && hard_link_count(path) < 2)) continue;
    if (info.size != file.size) {
      overwritten.push_back(file);
    } else if (depth >= Depth::Full) {
      unsure.emplace_back(file, info);
    }
  }
  for (const auto& known : unsure.empty() ? std::vector<change::KnownFile>() : files_of_last_swap(env, state)) {
    std::erase_if(
        unsure, [&](const auto& each) { return known.sha256 == each.first.sha256 && known.is_untouched(each.second); });
  }
  std::mutex mutex;
  parallel_for(unsure.size(), default_jobs(), [&](size_t i) {
    const FileRecord& file = unsure[i].first;
    // Other checks tell of one that cannot be read.
    Digest found = file.sha256;
    try_to([&] { found = hash_file(locate(env.root, file.path.str())); });
    if (found == file.sha256) return;
    const std::scoped_lock lock(mutex);
    overwritten.push_back(file);
  });
  std::ranges::sort(overwritten, {}, &FileRecord::path);
  return overwritten;
}

}  // namespace zludapack::observe
