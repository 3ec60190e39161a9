#include "change/ledger.hpp"

#include <fmt/format.h>

namespace zludapack {
namespace {

constexpr size_t kMaxStepsToApp = 3;

template <typename Item, typename Predicate>
std::vector<Item> extract_if(std::vector<Item>& items, const Predicate& predicate) {
  std::vector<Item> extracted;
  std::ranges::copy_if(items, std::back_inserter(extracted), predicate);
  std::erase_if(items, predicate);
  return extracted;
}

}  // namespace

RelPath state_path(std::string_view name) { return RelPath(std::string(kStateFolder)) / name; }

bool is_private(const RelPath& path) { return same_name(path.str().substr(0, path.str().find('/')), kStateFolder); }

const RelPath& app_root() {
  static const RelPath root("@app");
  return root;
}

bool is_in_tree(const RelPath& path) { return !is_private(path) && !path.str().starts_with(app_root().str()); }

Path Roots::of(const RelPath& path) const {
  const auto inside = path.below(app_root());
  if (!inside && path != app_root()) return env / path;
  Path folder = env;
  for (const auto& part : split(app, '/'))
    folder = part == ".." ? folder.parent() : part == "." ? folder : folder / part;
  return inside ? folder / *inside : folder;
}

std::optional<std::string> way_to_app(const Path& env, const Path& app) {
  Strings way;
  for (Path above = env; way.size() <= kMaxStepsToApp; above = above.parent(), way.emplace_back("..")) {
    if (above == app) return way.empty() ? "." : join(way, "/");
    if (above != app.parent() || !is_bare_name(app.name())) continue;
    way.push_back(app.name());
    return join(way, "/");
  }
  return std::nullopt;
}

std::string checked_way_to_app(std::string way) {
  Strings parts = split(way, '/');
  if (!parts.empty() && is_bare_name(parts.back())) parts.pop_back();
  if (way == "." || (parts.size() <= kMaxStepsToApp && parts == Strings(parts.size(), ".."))) return way;
  throw bad_archive(fmt::format("it takes \"{}\" for the app's folder", way));
}

bool is_at_or_below(const RelPath& path, const std::vector<RelPath>& folders) {
  return std::ranges::any_of(folders,
                             [&](const RelPath& folder) { return path.key() == folder.key() || path.below(folder); });
}

Ledger Ledger::extract(const std::vector<RelPath>& paths) {
  return {extract_if(files, [&](const FileRecord& file) { return is_at_or_below(file.path, paths); }),
          extract_if(originals, [&](const Original& original) { return is_at_or_below(original.file.path, paths); }),
          extract_if(folders, [&](const RelPath& folder) { return is_at_or_below(folder, paths); })};
}

Error damaged_state(const std::string& file, const std::string& problem) {
  return {Fault::BadData, "state-damaged", fmt::format("{} is damaged: {}", state_path(file).display(), problem),
          Fix("restore it from a backup")
              .or_else("move the folders .zludapack and zluda away, and do what zludapack doctor then says")};
}

void require_readable(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    throw past_limit(fmt::format("the record of this change could not be read again ({})", error.what()));
  }
}

}  // namespace zludapack
