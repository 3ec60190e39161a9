#include "change/backups.hpp"

namespace zludapack {

bool Backups::holds(const RelPath& path) const {
  return std::ranges::any_of(before_, [&](const Original& original) { return original.kept_at.key() == path.key(); });
}

bool Backups::is_sound(const Original& original) {
  const auto kept = survey_.file(original.kept_at);
  return kept && kept->sha256 == original.file.sha256;
}

bool Backups::is_foreign(const RelPath& path, const Component& component) {
  const auto found = survey_.file(path);
  return found && !component.recognises(survey_.content_at(*found));
}

/// Under the name that the component looks for, if it is a real original and that name is free.
std::optional<RelPath> Backups::named_place(const PlannedPath& planned, const RelPath& now_at) {
  const auto& name = planned.handling.keep_original_as;
  if (!name || !is_foreign(now_at, planned.component)) return std::nullopt;
  if (now_at.key() != name->key() && survey_.file(*name) && !plan_.is_taken(*name)) return std::nullopt;
  return name;
}

void Backups::displace(PlannedPath& planned, const FileRecord& found) {
  const auto earlier =
      std::ranges::find(before_, planned.path.key(), [](const Original& original) { return original.file.path.key(); });
  const auto kept = earlier == before_.end() ? std::nullopt : survey_.file(earlier->kept_at);
  const bool is_wanted = planned.wanted != nullptr && planned.wanted->sha256 == found.sha256;
  const std::string recorded_hash = survey_.recorded_hash(found.path);
  if (kept && kept->sha256 == found.sha256) {
    // The same bytes are back in place, and one copy is enough.
    plan_.keep(kept->path);
    if (!is_wanted) plan_.take(found.path, true);
    plan_.give_up(found);
    planned.original = Original{found, kept->path, recorded_hash.empty() ? earlier->recorded_hash : recorded_hash};
    return move(planned);
  }
  if (planned.original) discard(*planned.original);
  const auto named = named_place(planned, found.path);
  planned.original = Original{found, named ? *named : plan_.free_path("originals", found.path.name()), recorded_hash};
  // If a script has put the very bytes here that we want, they can stay, with a copy as the backup.
  const int slot = is_wanted ? plan_.stage(survey_.content_at(found)) : plan_.take(found.path, true);
  plan_.put(slot, planned.original->kept_at, found.sha256);
  if (!recorded_hash.empty() && record_hash(found.sha256) != recorded_hash) tampered_.push_back(found.path);
}

void Backups::move(PlannedPath& planned) {
  Original& original = *planned.original;
  if ((!planned.handling.keep_original_as && is_private(original.kept_at)) || !is_sound(original)) return;
  const auto named = named_place(planned, original.kept_at);
  if (named ? named->key() == original.kept_at.key() : is_private(original.kept_at)) return;
  const int slot = plan_.take(original.kept_at, true);
  original.kept_at = named ? *named : plan_.free_path("originals", original.file.path.name());
  plan_.put(slot, original.kept_at, original.file.sha256);
}

bool Backups::restore(const Original& original) {
  if (!is_sound(original)) {
    lost_.push_back(original.file.path);
    discard(original);
    return false;
  }
  plan_.put(plan_.take(original.kept_at, true), original.file.path, original.file.sha256);
  return true;
}

void Backups::discard(const Original& original, bool is_spare) {
  const auto kept = survey_.is_behind_link(original.kept_at) ? std::nullopt : survey_.file_if_plain(original.kept_at);
  if (!kept) return;
  const bool is_intact = kept->sha256 == original.file.sha256;
  // Outside our own folder, a file of that name may since have become somebody else's.
  if (!is_private(kept->path) && !is_intact && is_foreign(kept->path, survey_.components().of(kept->path))) return;
  plan_.discard(kept->path, original.file.path);
  is_spare = is_spare || survey_.components().of(original.file.path).can_be_had_again(original);
  if ((is_intact ? is_spare : force_) || std::ranges::count(ours_, kept->sha256, &FileRecord::sha256) > 0)
    plan_.give_up(*kept, original.file.path);
}

}  // namespace zludapack
