#include "change/replacement.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"
#include "python/wheel.hpp"

namespace zludapack::change {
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
    const python::Record record(tree.read(place, python::Record::kMaxSize).value_or(""));
    for (const auto& row : record.rows()) keys.insert(fold_case(python::path_from_root(row.path)));
    --unseen;
  }
  return unseen > 0 ? std::nullopt : std::optional(std::move(keys));
}

/// What stands at the paths, spelled as in the tree, and each thing once.
std::vector<RelPath> things_at(Survey& survey, const std::vector<RelPath>& paths, ReplacementPolicy policy) {
  std::vector<RelPath> things;
  std::set<std::string> taken;
  for (const auto& path : paths) {
    auto above = std::optional(path);
    while (above && !taken.contains(above->key())) above = above->parent();
    const FileKind kind = above ? FileKind::Missing : survey.kind(path);
    if (kind == FileKind::Missing || (policy.moves_single_files && kind != FileKind::File)) continue;
    taken.insert(path.key());
    things.push_back(survey.place(path));
  }
  return things;
}

std::vector<RelPath> both(std::vector<RelPath> first, const std::vector<RelPath>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool is_covered(Survey& survey, const RelPath& path, const Evidence& evidence) {
  const auto hash = [&] { return survey.file(path).value_or(FileRecord{path}).sha256; };
  return evidence.covers(path.str(), survey.tree().inspect(survey.place(path)), hash);
}

std::set<std::string> keys_of_folders(const std::vector<RelPath>& paths) {
  std::set<std::string> keys;
  for (const auto& path : paths) {
    for (auto folder = path.parent(); folder && keys.insert(folder->key()).second;) folder = folder->parent();
  }
  return keys;
}

KnownPackages old_and_new_packages(const Listing& listing) {
  KnownPackages packages = listing.packages;
  packages.records.insert(listing.old_records.begin(), listing.old_records.end());
  return packages;
}

}  // namespace

Staging staging_of(const std::vector<FileEntry>& files) {
  return [&files](TreeWriter& writer, const RelPath& folder, Reporter& /*reporter*/) {
    Arrivals arrivals;
    for (const auto& file : files) {
      writer.write(folder / file.path, [&](Sink& sink) { file.content.copy_to(sink, file.path.display()); });
      arrivals.files.push_back({file.path, file.content.size, file.content.digest()});
      arrivals.paths.push_back(file.path);
    }
    return arrivals;
  };
}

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

Rounds::Rounds(Transaction& transaction, ComponentSource components, std::string command, Ledger ledger,
               PlanOptions options, EarlyHashes early)
    : transaction_(transaction),
      components_(std::move(components)),
      command_(std::move(command)),
      ledger_(std::move(ledger)),
      options_(std::move(options)),
      early_(std::move(early)) {}

Plan Rounds::plan(const Components& components, const Fill& fill) {
  Survey survey(tree_, components, early_);
  PlanBuilder builder(survey, command_);
  fill(builder);
  return builder.finish();
}

void Rounds::run(Plan plan) {
  if (!plan.moves.empty()) plan.packages = packages_;
  has_changed_ = has_changed_ || !plan.empty();
  warnings_.insert(warnings_.end(), plan.warnings.begin(), plan.warnings.end());
  transaction_.run(std::move(plan));
}

RelPath Rounds::free_in_work(std::string_view kind) { return free_path(tree_, work_folder(), kind, numbered_); }

void Rounds::withdraw_from(const std::vector<RelPath>& paths) {
  const Ledger inside = ledger_.extract(paths);
  if (inside.files.empty() && inside.originals.empty()) return;
  run(plan(components_(tree_), [&](PlanBuilder& builder) {
    Store store(builder.survey(), {}, {});
    plan_files(builder, store, inside, {}, options_);
  }));
}

Replacement Rounds::replace(const ReplacementOrder& order, const std::string& name) {
  const Roots& roots = transaction_.roots();
  TreeWriter writer(transaction_.disk(), roots.of(staging_folder()), 1);
  const auto arrivals = order.stage(writer, RelPath("new"), transaction_.reporter());
  if (!arrivals) {
    transaction_.discard_staged(RelPath("new"));
    return replace(order, name);
  }
  withdraw_from(order.leaving);

  // Only now, so that an edit that was saved during the download counts too.
  Strings users = order.users;
  const Listing listing = list(order, *arrivals, users);
  if (order.policy.protects_edits) require_consent(order.packages.at(0), users, options_.force);
  const std::string text = format_listing(listing);
  writer.write(RelPath("listing"), [&](Sink& sink) { sink.write(text); });
  writer.finish();
  // From here on it can come to hold files of the user's.
  const RelPath home = free_in_work(kReplacementEnding);
  transaction_.disk().rename(roots.of(staging_folder()), roots.of(home));

  packages_ = old_and_new_packages(listing);
  early_.remember(listing.new_files);
  move([&](PlanBuilder& builder) {
    for (const auto& path : listing.left) builder.move(path, home / "old" / path);
  });
  if (order.policy.moves_single_files) make_way(listing.arrived, listing.left);
  move([&](PlanBuilder& builder) {
    for (const auto& path : listing.arrived) builder.move(home / "new" / path, path);
    for (const auto& folder : order.folders_out_of_use) builder.remove_if_empty(folder);
  });

  int number = 0;
  Replacement made{order.packages, order.policy, free_path(tree_, state_path("aside"), name, number)};
  for (const auto* files : {&listing.old_files, &listing.other_files}) {
    for (const auto& file : *files) made.size += file.size;
  }
  made.listing_sha256 = sha256_of(text);
  made.users = join_some(users);
  if (order.packages.empty()) return made;
  if (order.policy.yields_to_pip) warn_of_added_files({order.packages, order.policy, home}, listing, made.folder);
  for_last_round_.emplace_back([=, this, folder = made.folder](PlanBuilder& builder) {
    if (builder.survey().kind(home / "new") != FileKind::Missing)
      builder.move(home / "new", free_in_work(kRemovedEnding));
    builder.move(home, folder);
  });
  return made;
}

void Rounds::warn_of_added_files(const Replacement& replacement, const Listing& listing, const RelPath& final_folder) {
  const auto recorded = recorded_files(tree_, replacement, listing);
  Strings added;
  for (const auto& file : listing.other_files) {
    if (recorded && !recorded->contains(file.path.key())) added.push_back(file.path.name());
  }
  if (added.empty()) return;
  warnings_.push_back({fmt::format("what you added to the old packages is kept with them, in {}: {}",
                                   transaction_.roots().of(final_folder / "old").display(), join_some(added))});
}

Listing Rounds::list(const ReplacementOrder& order, const Arrivals& arrivals, Strings& users) {
  Survey survey(tree_, transaction_.places());
  // Whatever else is in the way of what arrives is kept too.
  Listing listing{things_at(survey, both(order.leaving, arrivals.paths), order.policy), arrivals.paths};
  KnownPackages old;
  for (const auto& left : listing.left) {
    for (const auto& [inside, info] : tree_.walk(left)) {
      if (info.kind != FileKind::File || is_bytecode(joined_path(left.str(), inside))) continue;
      // The gate can tell the files in a package's folder by its RECORD, so they need no hash yet.
      KnownFile file{RelPath(joined_path(left.str(), inside)), info.size, info.modified};
      if ((inside.empty() || inside == "RECORD") && survey.file(file.path)) file = survey.known(file.path);
      old.add(file.path, file.sha256);
      const bool is_replaceable = file.sha256 && is_covered(survey, file.path, order.replaceable);
      if (!is_replaceable && order.policy.protects_edits && !contains(order.users, left.display()))
        users.push_back(left.display());
      (is_replaceable ? listing.old_files : listing.other_files).push_back(std::move(file));
    }
  }
  const Path staged = transaction_.roots().of(staging_folder()) / "new";
  for (const auto& [path, size, sha256] : arrivals.files) {
    const FileInfo info = inspect(staged / path);
    if (info.kind == FileKind::Missing) throw scanned_away(path);
    listing.new_files.push_back({path, size, info.modified, sha256});
    listing.packages.add(path, sha256);
  }
  for (const auto& key : keys_of_folders(arrivals.paths)) {
    if (survey.kind(RelPath(key)) != FileKind::Folder) listing.folders.emplace_back(key);
  }
  for (const auto& package : order.policy.yields_to_pip ? order.packages : std::vector<VersionChange>())
    old.names.insert(package.name);
  listing.packages.names.merge(old.names);
  listing.old_records = old.records;
  return listing;
}

/// Between two versions of an app, a folder can become a file or change its letter case.
void Rounds::make_way(const std::vector<RelPath>& coming, const std::vector<RelPath>& gone) {
  const std::set<std::string> emptied = keys_of_folders(gone);
  std::set<std::string> freed;
  for (const auto& path : gone) freed.insert(path.key());
  std::set<RelPath> wanted;  // each before those inside it
  move([&](PlanBuilder& builder) {
    Survey& survey = builder.survey();
    const RelPath removed = free_in_work(kRemovedEnding);
    for (const auto& path : coming) {
      for (auto folder = path.parent(); folder && wanted.insert(*folder).second;) folder = folder->parent();
      if (freed.contains(path.key()) || survey.kind(path) != FileKind::Folder) continue;
      Strings inside;
      for (const auto& file : tree_.walk(survey.place(path))) {
        if (!is_bytecode(file.path)) inside.push_back(Path(file.path).display());
      }
      if (!inside.empty()) {
        throw Error(Fault::Unsuitable, "in-the-way",
                    fmt::format("the folder {} has to make way for a file of that name, and holds {}",
                                survey.location(path).display(), join_some(inside)),
                    "move what you want to keep out of that folder, and delete the rest");
      }
      builder.move(path, removed / path);
    }
  });
  for (const auto& folder : wanted) {
    if (!emptied.contains(folder.key()) || tree_.spelled(folder).name() == folder.name()) continue;
    // Windows takes both spellings for one name, so a single move would not show whether it has happened.
    const RelPath between = free_in_work(kRemovedEnding) / folder;
    move([&](PlanBuilder& builder) { builder.move(folder, between); });
    move([&](PlanBuilder& builder) { builder.move(between, folder); });
  }
}

std::vector<VersionChange> Rounds::undo(const Replacement& replacement, const std::vector<FileRecord>& ours) {
  const bool is_gone = replacement.is_gone(tree_);
  const Undoing undoing(tree_, replacement);
  const VersionChange& first = replacement.packages.at(0);
  if (!is_gone && !undoing.lost.empty() && !options_.force) {
    throw Error(Fault::BadData, "backup-damaged",
                fmt::format("the kept copy of {} is missing or damaged", join_some(undoing.lost)),
                to_force(fmt::format("to keep {} {} and give up going back", first.name, first.new_version)));
  }
  if (is_gone || undoing.is_moot || !undoing.lost.empty()) {
    const std::string why = undoing.is_moot ? "pip has changed it since" : "its kept copy is gone or damaged";
    if (!first.old_version.empty())
      warnings_.push_back({fmt::format("{} {} does not come back, as {}", first.name, first.old_version, why)});
    forget(replacement, false);
    return {};
  }
  for (const auto& package : undoing.pips.all())
    warnings_.push_back({"your package " + package.name + " stays as it is"});

  const auto moving = [&](std::vector<RelPath> paths) {
    std::erase_if(paths, [&](const RelPath& path) { return undoing.stays(path); });
    return paths;
  };
  const std::vector<RelPath> arrived = moving(undoing.listing.arrived);
  const std::vector<RelPath> left = moving(undoing.listing.left);
  packages_ = old_and_new_packages(undoing.listing);
  const RelPath home = folder_of(replacement);
  take_out(undoing, replacement.policy, both(arrived, left), ours);
  if (replacement.policy.moves_single_files) make_way(left, arrived);
  move([&](PlanBuilder& builder) {
    for (const auto& path : left) {
      // Bytecode may be missing.
      if (builder.survey().kind(home / "old" / path) != FileKind::Missing) builder.move(home / "old" / path, path);
    }
    for (const auto& folder : undoing.listing.folders) builder.remove_if_empty(folder);
  });
  forget({.folder = home}, false);

  std::vector<VersionChange> undone;
  for (const auto& [name, old_version, new_version] : replacement.packages) {
    if (!replacement.policy.yields_to_pip || !undoing.pips.has(name))
      undone.push_back({name, new_version, old_version});
  }
  return undone;
}

void Rounds::take_out(const Undoing& undoing, ReplacementPolicy policy, const std::vector<RelPath>& paths,
                      const std::vector<FileRecord>& ours) {
  if (policy.moves_single_files) withdraw_from(paths);
  Evidence unchanged;
  unchanged.add(ours);
  for (const auto* files : {&undoing.listing.new_files, &undoing.listing.old_files}) {
    if (policy.protects_edits) std::ranges::for_each(*files, [&](const KnownFile& file) { unchanged.add(file); });
  }
  move([&](PlanBuilder& builder) {
    Survey& survey = builder.survey();
    // Our files in a package's folder go with it, and what they displaced is judged as a file of that package.
    const Ledger inside = ledger_.extract(paths);
    const RelPath displaced = free_in_work(kRemovedEnding);
    for (const auto* files : {&inside.files, &ours}) {
      for (const auto& file : *files) builder.give_up(KnownFile{file.path, file.size, 0, file.sha256});
    }
    for (const auto& [file, kept_at, recorded_hash] : inside.originals) {
      if (survey.kind(kept_at) == FileKind::File) builder.move(kept_at, displaced / file.path);
    }
    builder.remove_if_empty(state_path("originals"));

    const RelPath removed = free_in_work(kRemovedEnding);
    Strings changed;
    const std::vector<RelPath> leaving = things_at(survey, paths, policy);
    if (policy.protects_edits) survey.prefetch(leaving);
    for (const auto& path : leaving) {
      if (policy.protects_edits && !is_covered(survey, path, unchanged)) changed.push_back(path.display());
      if (!is_own_program(survey.location(path))) {
        builder.move(path, removed / path);
        continue;
      }
      // Windows lets a running program be moved, but not deleted. So it waits in the state's folder for the next one.
      const RelPath parked = state_path("replaced.exe");
      if (survey.kind(parked) != FileKind::Missing) builder.move(parked, removed / parked);
      builder.move(path, parked);
    }
    if (!changed.empty() && !options_.force) throw changed_by_user(join_some(changed) + " changed after the update");
  });
}

RelPath Rounds::folder_of(Replacement replacement) {
  if (replacement.older)
    move([&](PlanBuilder& builder) { replacement.migrate(builder, free_in_work(kReplacementEnding)); });
  return replacement.folder;
}

void Rounds::forget(const Replacement& replacement, bool asks) {
  const bool has_users = asks && !replacement.users.empty() && !replacement.is_gone(tree_);
  if (has_users && !options_.force) {
    const VersionChange& app = replacement.packages.at(0);
    throw changed_by_user(fmt::format("the kept {} {} holds what you had added or changed: {}", app.name,
                                      app.old_version, replacement.users));
  }
  for_last_round_.emplace_back([=, this, home = folder_of(replacement)](PlanBuilder& builder) {
    if (!home.below(work_folder()) && builder.survey().kind(home) != FileKind::Missing)
      builder.move(home, free_in_work(kReplacementEnding));
    builder.remove_if_empty(state_path("aside"));
  });
}

std::vector<Change> Rounds::place(const std::function<void(PlanBuilder&, const Ledger&)>& fill) {
  Plan last = plan(components_(tree_), [&](PlanBuilder& builder) {
    for (const auto& move : for_last_round_) move(builder);
    fill(builder, ledger_);
  });
  std::vector<Change> changes = last.changes;
  run(std::move(last));
  return changes;
}

}  // namespace zludapack::change
