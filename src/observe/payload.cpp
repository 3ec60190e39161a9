#include "observe/app_files.hpp"

#include <fmt/format.h>

#include "components/goal.hpp"

namespace zludapack::observe {
namespace {

enum class Soundness : char { Sound, Missing, Changed };

Soundness judge(const Path& root, const FileRecord& file, Depth depth) {
  Path path = root / file.path;
  FileInfo info = inspect(path);
  if (info.kind != FileKind::File) {
    path = real_path(root / spelled(root, file.path));
    info = inspect(path);
  }
  if (info.kind != FileKind::File) return Soundness::Missing;
  const bool is_sound =
      depth != Depth::Everything ? info.size >= file.size : info.size == file.size && hash_file(path) == file.sha256;
  return is_sound ? Soundness::Sound : Soundness::Changed;
}

}  // namespace

std::optional<bundle::BundleIndex> read_runtime_index(const Path& root, const components::State& state) {
  // An app is one again once ZLUDA has been uninstalled and installed anew.
  const bool came_whole = state.shipped || (!state.steps.empty() && is_file(root / components::app_identity_path()));
  const auto text = came_whole ? read_text(root / bundle::kIndexName, bundle::kMaxIndexSize) : std::nullopt;
  if (!text) return std::nullopt;
  try {
    bundle::BundleIndex index = bundle::parse_index(*text);
    for (const auto& updater : state.updaters) {
      const auto listed = std::ranges::find(index.files, components::updater_path(), &FileRecord::path);
      if (listed != index.files.end() && judge(root, updater, Depth::Everything) == Soundness::Sound) *listed = updater;
    }
    return index.is_runtime ? std::optional(std::move(index)) : std::nullopt;
  } catch (const Error& error) {
    if (error.code() == "newer-format") throw;
    throw error.within(root.display()).with_fix("unpack it afresh, into another folder");
  }
}

change::UsersPackages users_packages(const python::Environment& env, const bundle::BundleIndex& index) {
  change::KnownPackages shipped;
  for (const auto& file : index.files) shipped.add(file.path, file.sha256);
  return {change::DiskTree({env.root}), shipped, change::UsersPackages::Among::All};
}

std::vector<FileRecord> payload_of(const bundle::BundleIndex& index) {
  const RelPath& site = python::bundled_site_packages();
  Strings others{fold_case(change::kStateFolder), bundle::zluda_folder().key(),
                 (site / bundle::kInstalledHook.module).key(), (site / bundle::kInstalledHook.pth).key()};
  for (const auto& alias : index.aliases()) {
    others.push_back((bundle::torch_lib_in(site) / alias.to).key());
    if (!alias.keep_original_as.empty()) others.push_back((bundle::torch_lib_in(site) / alias.keep_original_as).key());
  }
  std::vector<FileRecord> payload;
  std::ranges::copy_if(index.files, std::back_inserter(payload), [&](const FileRecord& file) {
    const std::string key = file.path.key() + "/";
    return std::ranges::none_of(
        others, [&](const std::string& other) { return key.starts_with(other) && key[other.size()] == '/'; });
  });
  return payload;
}

std::vector<FileRecord> originals_of(const bundle::BundleIndex& index) {
  const RelPath lib = bundle::torch_lib_in(python::bundled_site_packages());
  std::vector<FileRecord> originals;
  for (const auto& alias : index.aliases()) {
    const auto kept = std::ranges::find_if(index.files, [&](const FileRecord& file) {
      return alias.keep_original_as.empty() ? file.path.below(change::state_path("originals")) &&
                                                  file.path.key().ends_with(fold_case("-" + alias.to))
                                            : file.path == lib / alias.keep_original_as;
    });
    if (kept != index.files.end()) originals.push_back({lib / alias.to, kept->size, kept->sha256});
  }
  return originals;
}

Damage check_payload(const python::Environment& env, const components::State& state, const bundle::BundleIndex& index,
                     Depth depth) {
  std::vector<FileRecord> files = payload_of(index);
  // A later ZLUDA can have more aliases than the bundle's had.
  for (const auto& original : state.originals)
    std::erase_if(files, [&](const FileRecord& file) { return file.path.key() == original.file.path.key(); });
  std::vector<Soundness> states(files.size(), Soundness::Sound);
  parallel_for(files.size(), default_jobs(), [&](size_t i) {
    check_interrupt();
    if (!change::is_bytecode(files[i].path.str())) states[i] = judge(env.root, files[i], depth);
  });
  Damage damage;
  std::optional<change::UsersPackages> users;
  for (size_t i = 0; i < files.size(); ++i) {
    if (states[i] == Soundness::Sound) continue;
    if (states[i] == Soundness::Changed && depth != Depth::Everything && contains(state.rewritten, files[i].path))
      continue;
    if (!users) users = users_packages(env, index);
    if (!users->excuse(files[i].path))
      (states[i] == Soundness::Missing ? damage.missing : damage.changed).push_back(files[i]);
  }
  return damage;
}

PayloadFacts observe_payload(const python::Environment& env, const components::State& state, Depth depth) {
  const auto lost = [](const std::string& message) {
    return Error(Fault::BadData, "file-missing", message, "unpack the app afresh, into another folder");
  };
  try {
    const auto index = read_runtime_index(env.root, state);
    const bool has_identity = is_file(env.root / components::app_identity_path());
    if (!index && has_identity && state.shipped)
      return {.unlisted = lost(fmt::format("{}, which lists the app's files, is missing", bundle::kIndexName))};
    if (!index) return {};
    if (index->app && !has_identity)
      return {index->app, lost(components::app_identity_path().display() +
                               " is missing, and the app cannot be updated without it")};
    return {index->app, {}, check_payload(env, state, *index, depth), find_long_module(env.root, *index)};
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
    return {.unlisted = Error(Fault::BadData, "file-changed", error.what(), error.fix())};
  }
}

std::optional<LongModule> find_long_module(const Path& root, const bundle::BundleIndex& index) {
  constexpr size_t kLongestPath = 259;
  const FileRecord* longest = nullptr;
  size_t length = kLongestPath;
  for (const auto& file : index.files) {
    const std::string& name = file.path.str();
    if (root.str().size() + 1 + name.size() <= length || !(name.ends_with(".py") || name.ends_with(".pyd"))) continue;
    if (const size_t own = widen((root / file.path).str()).size(); own > length)
      std::tie(longest, length) = std::pair(&file, own);
  }
  if (longest == nullptr || !index.is_runtime || allows_long_paths()) return std::nullopt;
  return LongModule{longest->path, length - kLongestPath};
}

}  // namespace zludapack::observe
