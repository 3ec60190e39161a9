#include "change/planner.hpp"

#include <fmt/format.h>

#include <utility>

#include "archive/archive.hpp"
#include "util/threads.hpp"

namespace zludapack::change {
namespace {

RelPath store_path(const Digest& digest) { return state_path("store") / (digest.hex() + ".tar.zst"); }

Content store_copy(const Content& content) {
  const auto spool = std::make_shared<Spool>();
  SpoolSink sink(*spool);
  Sha256 hash(&sink);
  archive::ArchiveWriter archive(hash, {.container = archive::Container::TarZst, .level = 1, .jobs = 0});
  archive.add({RelPath("file"), content});
  archive.finish();
  return Content::of_spool(spool, 0, spool->size(), hash.finish());
}

/// All that the planner knows about one path.
struct PlannedPath {
  RelPath path;
  const Component& component;
  const FileRecord* had = nullptr;     ///< what the present install put there
  const FileRecord* wanted = nullptr;  ///< what the goal puts there
  std::optional<Original> original;
  Handling handling;
  bool must_be_clear = false;  ///< nothing of ours goes there, and nothing else may stay
  bool is_leftover = false;
};

/// Plans the moves of the files that an install displaces. The planner decides when each is due.
class Backups {
 public:
  Backups(PlanBuilder& plan, const Ledger& before)
      : plan_(plan), survey_(plan.survey()), before_(before.originals), ours_(before.files) {}

  /// Whether the present install keeps a backup at the path.
  bool holds(const RelPath& path) const {
    return std::ranges::any_of(before_, [&](const Original& original) { return original.kept_at.key() == path.key(); });
  }

  bool is_sound(const Original& original) {
    const auto kept = survey_.file(original.kept_at);
    return kept && kept->sha256 == original.file.sha256;
  }

  /// Whether there is a file, and the component does not take it for one of its own kind.
  bool is_foreign(const RelPath& path, const Component& component) {
    const auto found = survey_.file(path);
    return found && !component.recognises(survey_.content_at(*found));
  }

  /// Makes the file that is there the path's original.
  void displace(PlannedPath& planned, const FileRecord& found) {
    const auto earlier = std::ranges::find(before_, planned.path.key(),
                                           [](const Original& original) { return original.file.path.key(); });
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
    if (!recorded_hash.empty() && python::record_hash(found.sha256) != recorded_hash) tampered_.push_back(found.path);
  }

  /// An upgrade or a rollback can change where the original is wanted.
  void move(PlannedPath& planned) {
    Original& original = *planned.original;
    if ((!planned.handling.keep_original_as && is_private(original.kept_at)) || !is_sound(original)) return;
    const auto named = named_place(planned, original.kept_at);
    if (named ? named->key() == original.kept_at.key() : is_private(original.kept_at)) return;
    const int slot = plan_.take(original.kept_at, true);
    original.kept_at = named ? *named : plan_.free_path("originals", original.file.path.name());
    plan_.put(slot, original.kept_at, original.file.sha256);
  }

  /// Returns false, and discards it, if it is not sound.
  bool restore(const Original& original) {
    if (!is_sound(original)) {
      lost_.push_back(original.file.path);
      discard(original);
      return false;
    }
    plan_.put(plan_.take(original.kept_at, true), original.file.path, original.file.sha256);
    return true;
  }

  /// `is_spare` says that the same bytes stand in its place.
  void discard(const Original& original, bool is_spare = false) {
    const auto kept = survey_.is_behind_link(original.kept_at) ? std::nullopt : survey_.file_if_plain(original.kept_at);
    if (!kept) return;
    const bool is_intact = kept->sha256 == original.file.sha256;
    // Outside our own folder, a file of that name may since have become somebody else's.
    if (!is_private(kept->path) && !is_intact && is_foreign(kept->path, survey_.components().of(kept->path))) return;
    plan_.discard(kept->path, original.file.path);
    is_spare = is_spare || survey_.components().of(original.file.path).can_be_had_again(original);
    if ((is_intact && is_spare) || std::ranges::count(ours_, kept->sha256, &FileRecord::sha256) > 0)
      plan_.give_up(*kept, original.file.path);
  }

  /// The originals that could not be restored.
  const std::vector<RelPath>& lost() const { return lost_; }
  /// The displaced files that differ from their hashes in RECORD.
  const std::vector<RelPath>& tampered() const { return tampered_; }

 private:
  /// Under the name that the component looks for, if it is a real original and that name is free.
  std::optional<RelPath> named_place(const PlannedPath& planned, const RelPath& now_at) {
    const auto& name = planned.handling.keep_original_as;
    if (!name || !is_foreign(now_at, planned.component)) return std::nullopt;
    if (now_at.key() != name->key() && survey_.file(*name) && !plan_.is_taken(*name)) return std::nullopt;
    return name;
  }

  PlanBuilder& plan_;
  Survey& survey_;
  const std::vector<Original>& before_;
  const std::vector<FileRecord>& ours_;
  std::vector<RelPath> lost_;
  std::vector<RelPath> tampered_;
};

class Planner {
 public:
  Planner(PlanBuilder& plan, Store& store, const Ledger& before, const PlanOptions& options)
      : plan_(plan),
        survey_(plan.survey()),
        components_(survey_.components()),
        store_(store),
        before_(before),
        options_(options),
        backups_(plan, before),
        folders_(before.folders.begin(), before.folders.end()) {}

  Ledger run(const std::vector<FileRecord>& wanted) {
    recall();
    for (const auto& component : components_) {
      if (before_.files.empty() && !wanted.empty()) adopt(component->leftovers());
    }
    if (!wanted.empty()) want(wanted);
    std::erase_if(paths_, [&](const auto& entry) { return leave_behind_link(entry.second); });
    prefetch();
    // Clearing first, since an original may have to move to where an impostor is.
    for (auto& [key, planned] : paths_) {
      if (planned.must_be_clear) clear(planned);
    }
    Ledger after{wanted};
    for (auto& [key, planned] : paths_) {
      if (planned.wanted != nullptr) {
        install(planned);
      } else if (!planned.must_be_clear) {
        give_back(planned);
      }
      if (planned.original) after.originals.push_back(*planned.original);
    }
    refuse_losses();
    after.folders = settle_folders(wanted);
    return after;
  }

 private:
  using Kind = Change::Kind;

  PlannedPath& at(const RelPath& path) {
    return paths_.try_emplace(path.key(), PlannedPath{path, components_.of(path)}).first->second;
  }

  void recall() {
    for (const auto& file : before_.files) at(file.path).had = &file;
    for (const auto& original : before_.originals) {
      PlannedPath& planned = at(original.file.path);
      if (is_outdated(original, planned.component)) {
        backups_.discard(original);
      } else {
        planned.original = original;
      }
    }
  }

  bool is_outdated(const Original& original, const Component& component) {
    if (!component.may_come_back(original.file.path, original.recorded_hash)) return true;
    return options_.may_forget_lost_backups && options_.force && original.recorded_hash.empty() &&
           !backups_.is_sound(original);
  }

  void want(const std::vector<FileRecord>& files) {
    for (const auto& file : files) {
      const Handling handling = components_.of(file.path).handling(file.path);
      if (handling.withheld) continue;
      PlannedPath& planned = at(file.path);
      planned.wanted = &file;
      planned.handling = handling;
      if (const auto& name = handling.keep_original_as) {
        const bool is_impostor =
            !backups_.holds(*name) && survey_.file(*name) && !backups_.is_foreign(*name, planned.component);
        if (is_impostor || paths_.contains(name->key())) at(*name).must_be_clear = true;
      }
    }
    for (const auto& component : components_) {
      if (const auto folder = component->exclusive_folder()) reserve(*folder);
    }
  }

  /// Kept as originals, they would come back on `uninstall`.
  void adopt(const Leftovers& leftovers) {
    for (const auto& file : leftovers.files) at(file).is_leftover = true;
    folders_.insert(leftovers.folders.begin(), leftovers.folders.end());
  }

  void reserve(const RelPath& folder) {
    if (before_.files.empty()) {
      for (const auto& file : survey_.tree().walk(survey_.place(folder))) {
        if (!file.path.empty()) at(folder / file.path);
      }
    }
    for (auto& [key, planned] : paths_) {
      if (planned.wanted == nullptr && planned.path.below(folder)) planned.must_be_clear = true;
    }
  }

  /// A place that has become a link needs nothing of us, once the package manager has put its own file back.
  bool leave_behind_link(const PlannedPath& planned) {
    if (!planned.component.is_behind_link() || planned.wanted != nullptr || planned.must_be_clear) return false;
    const Path path = survey_.tree().location(planned.path);
    if (!is_file(path)) return !planned.original;
    const Content file = Content::of_file(path, open_file(path)->size());
    if (planned.component.recognises(file)) return false;
    if (!planned.original) return true;
    if (file.digest() != planned.original->file.sha256) return false;
    backups_.discard(*planned.original, true);
    return true;
  }

  void prefetch() {
    std::vector<RelPath> paths;
    for (const auto& [key, planned] : paths_) {
      paths.push_back(planned.path);
      if (planned.original && planned.wanted == nullptr) paths.push_back(planned.original->kept_at);
    }
    survey_.prefetch(paths);
  }

  Owner owner(const PlannedPath& planned, const FileRecord& found) const {
    PathHistory history{.recorded_hash = planned.component.recorded_hash(planned.path)};
    if (planned.is_leftover) history.ours.push_back(found.sha256);
    if (planned.had != nullptr) history.ours.push_back(planned.had->sha256);
    if (planned.had != nullptr && planned.wanted != nullptr) history.ours.push_back(planned.wanted->sha256);
    if (planned.original) history.original = planned.original->file.sha256;
    return history.who_wrote(found.sha256);
  }

  /// Whether the file is the environment's own: it was there before us, or the package manager has put it back.
  bool is_theirs(const PlannedPath& planned, const FileRecord& found) const {
    const Owner whose = owner(planned, found);
    return whose == Owner::PackageManager || (whose == Owner::User && planned.had == nullptr && !planned.original);
  }

  /// Takes out a file that is ours, or that the user has put in the place of ours. The gate saves the latter.
  void remove(const PlannedPath& planned, const FileRecord& found) {
    const bool is_users = owner(planned, found) != Owner::Us;
    if (is_users) changed_.push_back(display_name(found.path));
    plan_.take(found.path, false);
    if (!is_users) plan_.give_up(found);
  }

  void clear(PlannedPath& planned) {
    if (backups_.holds(planned.path)) return;
    const auto found = survey_.file(planned.path);
    if (!found) return;
    if (planned.had == nullptr && !planned.original) {
      backups_.displace(planned, *found);
    } else if (planned.had != nullptr || !backups_.is_foreign(planned.path, planned.component)) {
      remove(planned, *found);
    } else {
      return;
    }
    plan_.show(Kind::Remove, planned.path).is_set_aside = planned.had == nullptr;
  }

  void install(PlannedPath& planned) {
    const FileRecord& wanted = *planned.wanted;
    const auto found = survey_.file(planned.path);
    const bool is_edited = found && planned.had != nullptr && found->sha256 != planned.had->sha256;
    if (is_edited && planned.component.accepts(survey_.content_at(*found))) return;
    const bool is_in_place = found && found->sha256 == wanted.sha256;
    const bool displaces = found && is_theirs(planned, *found);
    if (displaces) {
      backups_.displace(planned, *found);
    } else {
      if (found && !is_in_place) remove(planned, *found);
      if (planned.original) backups_.move(planned);
    }
    if (is_in_place) return;
    const auto content = store_.content_of(wanted);
    if (!content && (planned.handling.optional || options_.awaits_downloads)) return;
    if (!content) {
      throw Error(Fault::BadData, "backup-damaged",
                  fmt::format("the saved copy of {} is missing or damaged", display_name(wanted.path)),
                  options_.way_to_get_ours);
    }
    plan_.put(plan_.stage(*content), survey_.place(planned.path), wanted.sha256, planned.handling.optional);
    Change& change = plan_.show(found ? Kind::Replace : Kind::Add, planned.path);
    if (displaces && !is_private(planned.original->kept_at)) change.kept_as = planned.original->kept_at.name();
  }

  void give_back(PlannedPath& planned) {
    // A backup that stands here is about to leave.
    const auto found = backups_.holds(planned.path) ? std::nullopt : survey_.file(planned.path);
    const bool stays = found && is_theirs(planned, *found);
    const auto original = std::exchange(planned.original, std::nullopt);
    if (stays || (found && original && found->sha256 == original->file.sha256)) {
      if (original) backups_.discard(*original, found->sha256 == original->file.sha256);
      return;
    }
    if (found) remove(planned, *found);
    if (original && backups_.restore(*original)) {
      plan_.show(Kind::Restore, planned.path);
    } else if (found) {
      plan_.show(Kind::Remove, planned.path);
    }
  }

  void refuse_losses() {
    if (!changed_.empty() && !options_.force) {
      throw changed_by_user(fmt::format("{} changed after zludapack installed {}", join_some(changed_),
                                        changed_.size() == 1 ? "it" : "them"));
    }
    if (const auto& lost = backups_.lost(); !lost.empty()) {
      const std::string message =
          fmt::format("the backup of {} is missing or damaged, so it cannot be restored", names_of(lost));
      const Fix way = components_.of(lost[0]).way_to_get_originals();
      if (!options_.force)
        throw Error(Fault::BadData, "backup-damaged", message, to_force("to go on without it").then(way));
      plan_.warn(message, way);
    }
    if (const auto& tampered = backups_.tampered(); !tampered.empty()) {
      plan_.warn(fmt::format("something had already replaced {}, so a rollback cannot bring the originals back",
                             names_of(tampered)),
                 components_.of(tampered[0]).way_to_get_originals());
    }
  }

  static std::string names_of(const std::vector<RelPath>& paths) {
    Strings names;
    for (const auto& path : paths) names.push_back(path.name());
    return join_some(names, 5);
  }

  std::vector<RelPath> settle_folders(const std::vector<FileRecord>& wanted) {
    for (const auto& folder : plan_.folders_made()) folders_.insert(folder);
    std::vector<RelPath> in_use;
    for (const auto& folder : folders_) {
      if (std::ranges::any_of(wanted, [&](const FileRecord& file) { return file.path.below(folder).has_value(); })) {
        in_use.push_back(folder);
      } else {
        plan_.remove_if_empty(folder);
      }
    }
    plan_.remove_if_empty(state_path("originals"));
    return in_use;
  }

  PlanBuilder& plan_;
  Survey& survey_;
  const Components& components_;
  Store& store_;
  const Ledger& before_;
  const PlanOptions& options_;
  Backups backups_;
  std::set<RelPath> folders_;  ///< ours
  std::map<std::string, PlannedPath> paths_;
  Strings changed_;  ///< by the user
};

}  // namespace

Store::Store(Survey& survey, std::vector<FileRecord> installed, const FileSet& fresh)
    : survey_(survey), installed_(std::move(installed)) {
  for (const auto& [path, content] : fresh) {
    if (content.open) fresh_.emplace(content.digest(), content);
  }
}

std::optional<Content> Store::open_copy(const FileRecord& file) {
  if (survey_.tree().inspect(store_path(file.sha256)).kind != FileKind::File) return std::nullopt;
  const Path path = survey_.tree().location(store_path(file.sha256));
  try {
    const FileSet files = archive::load_archive(open_file(path), path.display(), {1, file.size, file.size});
    if (!files.empty() && (*files.begin()).content.sha256 == file.sha256) return (*files.begin()).content;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
  }
  return std::nullopt;
}

std::optional<Content> Store::content_of(const FileRecord& file) {
  if (const auto at = fresh_.find(file.sha256); at != fresh_.end()) return at->second;
  if (auto stored = open_copy(file)) return stored;
  for (const auto& installed : installed_) {
    if (installed.sha256 != file.sha256 || survey_.is_behind_link(installed.path)) continue;
    if (const auto found = survey_.file(installed.path); found && found->sha256 == file.sha256)
      return survey_.content_at(*found);
  }
  return std::nullopt;
}

void Store::update(PlanBuilder& plan, const std::vector<FileRecord>& current, const std::set<Digest>& earlier) {
  std::set<RelPath> needed;
  std::vector<std::pair<const FileRecord*, Content>> copies;
  for (const auto& file : current) {
    if (!needed.insert(store_path(file.sha256)).second || open_copy(file)) continue;
    if (const auto content = content_of(file)) copies.emplace_back(&file, *content);
  }
  parallel_for(copies.size(), default_jobs(), [&](size_t i) { copies[i].second = store_copy(copies[i].second); });
  for (const auto& [file, copy] : copies) {
    const bool optional = survey_.components().of(file->path).handling(file->path).optional;
    plan.discard(store_path(file->sha256));
    plan.put(plan.stage(copy), store_path(file->sha256), copy.digest(), optional);
  }
  for (const auto& digest : earlier) needed.insert(store_path(digest));
  const RelPath folder = survey_.place(state_path("store"));
  for (const auto& name : survey_.tree().names_in(folder)) {
    const auto digest = Digest::parse(name.substr(0, name.find('.')));
    if (digest && !needed.contains(store_path(*digest))) plan.discard(store_path(*digest));
  }
  plan.remove_if_empty(folder);
}

Ledger plan_files(PlanBuilder& plan, Store& store, const Ledger& before, const std::vector<FileRecord>& wanted,
                  const PlanOptions& options) {
  return Planner(plan, store, before, options).run(wanted);
}

}  // namespace zludapack::change
