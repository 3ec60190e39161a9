#include "change/replacement.hpp"

#include <fmt/format.h>

#include "change/work.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

/// One that has no hash is the user's to add to, and counts as damaged only if it has become shorter.
bool is_kept_whole(const Tree& tree, const RelPath& place, const KnownFile& file) {
  FileInfo info = tree.inspect(place);
  // A folder's letter case can differ between a file's path and the place where it is kept.
  const RelPath found = info.kind == FileKind::Missing ? tree.spelled(place) : place;
  if (info.kind == FileKind::Missing) info = tree.inspect(found);
  if (info.kind == FileKind::Missing || info.size < file.size) return false;
  if (!file.sha256 || file.is_untouched(info)) return true;
  return info.kind == FileKind::File && tree.content(found, info.size).digest() == file.sha256;
}

/// The files that the kept packages came with. Nothing unless each of them has a RECORD that tells.
std::optional<std::set<std::string>> recorded_files(const Tree& tree, const Replacement& replacement,
                                                    const Listing& listing) {
  std::set<std::string> keys;
  auto unseen = std::ranges::count_if(replacement.packages, [](const auto& each) { return !each.old_version.empty(); });
  for (const auto& file : listing.other_files) {
    if (!file.path.str().ends_with(".dist-info/RECORD")) continue;
    const RelPath place = replacement.place_of_kept(file.path);
    if (!is_kept_whole(tree, place, file)) return std::nullopt;
    const Record record(tree.read(place, Record::kMaxSize).value_or(""));
    for (const auto& row : record.rows()) keys.insert(fold_case(path_from_root(row.path)));
    --unseen;
  }
  return unseen > 0 ? std::nullopt : std::optional(std::move(keys));
}

}  // namespace

void require_consent(const VersionChange& app, const Strings& users, bool force) {
  if (users.empty() || force) return;
  throw Error(Fault::Unsuitable, "file-changed",
              fmt::format("{} {} needs the place of what you added or changed: {}", app.name, app.new_version,
                          join_some(users)),
              to_force("to set that aside, from where rollback brings it back"));
}

bool Replacement::is_gone(const Tree& tree) const {
  const auto is_missing = [&](const RelPath& path) { return tree.inspect(path).kind == FileKind::Missing; };
  if (!older) return is_missing(folder / (size > 0 ? "old" : "listing"));
  const auto& kept = older->kept_at;
  return !kept.empty() && std::ranges::all_of(kept, [&](const auto& entry) { return is_missing(entry.second); });
}

uint64_t Replacement::disk_usage(const Tree& tree) const {
  if (!older || size > 0) return size;
  uint64_t sum = 0;
  for (const auto& [path, kept_at] : older->kept_at) sum += tree.size_of(kept_at);
  return sum;
}

std::optional<Listing> Replacement::read_listing(const Tree& tree) const {
  if (older) return older->listing;
  const auto text = tree.read(folder / "listing", kMaxListingSize);
  return text && sha256_of(*text) == listing_sha256 ? std::optional(parse_listing(*text)) : std::nullopt;
}

void Replacement::migrate(PlanBuilder& plan, const RelPath& to) {
  Survey& survey = plan.survey();
  const Content listing = Content::of_text(format_listing(older->listing));
  if (!is_gone(survey.tree())) plan.put(plan.stage(listing), to / "listing", listing.digest());
  for (const auto& [path, kept_at] : older->kept_at) {
    if (survey.kind(kept_at) != FileKind::Missing) plan.move(kept_at, to / "old" / path);
  }
  // An update had a folder of its own, where the user may have put something.
  if (policy.is_app_version && survey.kind(folder) != FileKind::Missing)
    plan.move(folder, plan.free_path(work_folder().name(), fmt::format("older-{}", kRemovedEnding)) / folder);
  size = disk_usage(survey.tree());
  listing_sha256 = listing.digest();
  folder = to;
  older.reset();
}

Undoing::Undoing(const Tree& tree, const Replacement& replacement, bool is_next) {
  auto found = replacement.read_listing(tree);
  if (!found) {
    lost = {(replacement.folder / "listing").display()};
    return;
  }
  listing = std::move(*found);
  if (is_next) pips = UsersPackages(tree, listing.packages, UsersPackages::Among::Known);
  is_moot = replacement.policy.yields_to_pip && pips.has(replacement.packages.at(0).name);
  std::vector<RelPath> missing;
  for (const auto* files : {&listing.old_files, &listing.other_files}) {
    for (const auto& file : *files) {
      if (!is_moot && !stays(file.path) && !is_kept_whole(tree, replacement.place_of_kept(file.path), file))
        missing.push_back(file.path);
    }
  }
  if (missing.empty()) return;
  // The user may take a model of their own back out of the kept torch.
  const auto needed = replacement.policy.yields_to_pip ? recorded_files(tree, replacement, listing) : std::nullopt;
  for (const auto& path : missing) {
    if (!needed || needed->contains(path.key())) lost.push_back(path.display());
  }
}

}  // namespace zludapack
