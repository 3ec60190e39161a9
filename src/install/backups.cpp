#include "install/backups.hpp"

namespace zludapack {

bool Backups::holds(const RelPath& path) const {
  return std::ranges::any_of(before_.originals, [&](const Original& o) { return o.kept_at.key() == path.key(); });
}

bool Backups::is_sound(const Original& original) {
  const auto kept = survey_.file(original.kept_at);
  return kept && kept->sha256 == original.file.sha256;
}

/// Where an original belongs now: under the name that ZLUDA looks for, if it is NVIDIA's and that name is free.
std::optional<RelPath> Backups::named_place(const Spot& spot, const RelPath& now_at) {
  if (!spot.keep_as || !survey_.holds_nvidias(now_at)) return std::nullopt;
  if (now_at.key() != spot.keep_as->key() && survey_.file(*spot.keep_as) && !plan_.is_taken(*spot.keep_as))
    return std::nullopt;
  return spot.keep_as;
}

void Backups::displace(Spot& spot, const FileRecord& found) {
  const auto earlier =
      std::ranges::find(before_.originals, spot.path.key(), [](const Original& o) { return o.file.path.key(); });
  const auto kept = earlier == before_.originals.end() ? std::nullopt : survey_.file(earlier->kept_at);
  const bool is_wanted = spot.wanted != nullptr && spot.wanted->sha256 == found.sha256;
  if (kept && kept->sha256 == found.sha256) {
    // The same bytes are back in place, and one copy is enough.
    plan_.keep(kept->path);
    if (!is_wanted) plan_.take(found.path, true);
    spot.original =
        Original{found, kept->path, survey_.has_record() ? survey_.record_hash(found.path) : earlier->record_hash};
    return move(spot);
  }
  if (spot.original) discard(*spot.original);
  const auto named = named_place(spot, found.path);
  spot.original =
      Original{found, named ? *named : plan_.free_backup_path(found.path.name()), survey_.record_hash(found.path)};
  if (is_wanted) {
    // A script has put these very bytes here. They can stay, with a copy as the backup.
    plan_.put(plan_.stage(survey_.content_at(found)), spot.original->kept_at, found.sha256);
  } else {
    plan_.put(plan_.take(found.path, true), spot.original->kept_at, found.sha256);
  }
  if (!spot.original->record_hash.empty() && !survey_.is_pips(found)) not_torchs_.push_back(found.path.name());
}

void Backups::move(Spot& spot) {
  Original& original = *spot.original;
  if ((!spot.keep_as && !is_in_torch_lib(original.kept_at)) || !is_sound(original)) return;
  const auto named = named_place(spot, original.kept_at);
  if (named ? named->key() == original.kept_at.key() : !is_in_torch_lib(original.kept_at)) return;
  const int slot = plan_.take(original.kept_at, true);
  original.kept_at = named ? *named : plan_.free_backup_path(original.file.path.name());
  plan_.put(slot, original.kept_at, original.file.sha256);
}

bool Backups::restore(const Original& original) {
  if (!is_sound(original)) {
    lost_.push_back(original.file.path.name());
    discard(original);
    return false;
  }
  plan_.put(plan_.take(original.kept_at, true), original.file.path, original.file.sha256);
  return true;
}

void Backups::discard(const Original& original) {
  if (survey_.is_behind_link(original.kept_at)) return;
  // In torch's folder, a file of that name may since have become somebody else's.
  if (is_in_torch_lib(original.kept_at) && !is_sound(original) && survey_.holds_nvidias(original.kept_at)) return;
  plan_.discard(original.kept_at);
}

}  // namespace zludapack
