#include "change/transaction.hpp"

#include <fmt/format.h>

#include <ranges>

#include "platform/system.hpp"
#include "util/threads.hpp"

namespace zludapack::change {
namespace {

constexpr uint64_t kMaxJournalSize = 64 * kMiB;

RelPath committed_path() { return state_path("committed.json"); }

std::optional<Plan> load_plan(const Path& file, const Components& components) {
  const auto text = read_text(file, kMaxJournalSize);
  return text ? std::optional(parse_journal(*text, components)) : std::nullopt;
}

bool is_there(const Path& path) { return inspect(path).kind != FileKind::Missing; }

/// Runs a step on a new file, where a scanner's removing it is not this step's failure.
void unless_scanned_away(const std::function<void()>& step) {
  try {
    step();
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus && error.cause() != OsCause::NotFound) throw;
  }
}

/// What a running program would have loaded from near the top of a folder; walking all of it would take long.
void add_libraries(const Path& path, int depth, std::vector<Path>& files) {
  for (const auto& [name, info] : read_folder(path)) {
    if (info.kind == FileKind::Folder && depth > 0) add_libraries(path / name, depth - 1, files);
    if (matches_glob("*.dll", name) || matches_glob("*.pyd", name)) files.push_back(path / name);
  }
}

}  // namespace

std::optional<std::string> interrupted_command(const Path& root, const Components& places) {
  for (const auto& file : {journal_path(0), committed_path(), undone_journal_path(0)}) {
    if (const auto plan = load_plan(root / file, places)) return plan->command;
  }
  return std::nullopt;
}

Transaction::Transaction(const Gate& gate, std::string app, Components places, bool is_dry_run)
    : gate_(gate),
      roots_{gate.root(), std::move(app)},
      places_(std::move(places)),
      reporter_(gate.reporter()),
      on_disk_(roots_) {
  if (is_dry_run) planned_.emplace(roots_);
}

std::vector<Plan> Transaction::load_rounds(const RelPath& first, RelPath (*later)(size_t)) const {
  std::vector<Plan> rounds;
  while (auto plan = load_plan(roots_.of(rounds.empty() ? first : later(rounds.size())), places_))
    rounds.push_back(std::move(*plan));
  return rounds;
}

void Transaction::perform(const std::function<void()>& rounds, const ComponentSource& components) {
  if (planned_) {
    rounds();
    return gate_.preview(tree(), trash_in_work(tree(), rounds_));
  }
  try {
    rounds();
    if (rounds_.empty()) return;
    disk().rename(roots_.of(journal_path(0)), roots_.of(committed_path()));
  } catch (const std::exception&) {
    const InterruptShield shield;
    if (!try_to_clean_up([&] { undo(load_rounds(journal_path(0), journal_path), components, false); }))
      reporter_.warn("the change could not be undone yet; the next change here does that first");
    throw;
  }
  try {
    finish(rounds_);
  } catch (const Error& error) {
    reporter_.warn(fmt::format("the change is complete, and the next one here will tidy up: {}", error.what()));
  }
}

void Transaction::discard_staged(const RelPath& part) const {
  gate_.clear({staging_folder(), {{part.str(), {.rule = Trash::Rule::Delete}}}});
}

void Transaction::preview_removal(const std::vector<RelPath>& paths, Trash trash) {
  Plan removal{.new_folders = {trash.folder}};
  for (const auto& path : paths) removal.moves.push_back({path, trash.folder / path});
  planned_.value().apply(removal, rounds_.size());
  gate_.preview(tree(), std::move(trash));
}

void Transaction::run(Plan plan) {
  if (plan.empty()) return;
  plan.app = roots_.app;
  const std::string journal = format_journal(plan);
  require_readable([&] {
    if (journal.size() > kMaxJournalSize) throw past_limit("it is too large");
    parse_journal(journal, places_);
  });
  if (planned_) {
    planned_->apply(plan, rounds_.size());
  } else {
    Round(gate_, roots_.env, plan, rounds_.size()).run(journal, reporter_);
  }
  rounds_.push_back(std::move(plan));
}

void Transaction::recover(const ComponentSource& components, bool force) {
  const InterruptShield shield;
  const auto unfinished = load_rounds(journal_path(0), journal_path);
  for (const auto& plan : unfinished) Round(gate_, roots_.env, plan, 0).require_idle();
  // Both can be there, if a power cut has also brought back the file that the run before removed last.
  if (!unfinished.empty() || !is_file(roots_.of(committed_path()))) undo(unfinished, components, force);
  if (!unfinished.empty()) reporter_.note(fmt::format("Undid an interrupted {}", unfinished[0].command));
  if (const auto committed = load_rounds(committed_path(), journal_path); !committed.empty()) {
    finish(committed);
    reporter_.note(fmt::format("Finished an interrupted {}", committed[0].command));
  }
}

void Transaction::undo(const std::vector<Plan>& rounds, const ComponentSource& components, bool force) {
  for (size_t number = rounds.size(); number-- > 0;)
    Round(gate_, roots_.env, rounds[number], number).undo(components(on_disk_), force);
  gate_.clear(trash_in_work(on_disk_, load_rounds(undone_journal_path(0), undone_journal_path)));
}

void Transaction::finish(const std::vector<Plan>& rounds) {
  disk().sync_folder(roots_.env / kStateFolder);
  for (const auto& plan : rounds) Round(gate_, roots_.env, plan, 0).tidy(places_);
  gate_.clear(trash_in_work(on_disk_, rounds));
  gate_.drop(roots_.of(committed_path()), committed_path().str());
}

Error scanned_away(const RelPath& new_file) {
  return {Fault::System, "antivirus",
          display_name(new_file) + " was removed as soon as it was written, most likely by your antivirus",
          "allow it in your antivirus (Windows Security > Protection history), and try again"};
}

Path Round::work() const { return roots_.of(work_folder()); }

Path Round::slot(int number) const { return roots_.of(slot_path(number_, number)); }

void Round::require_idle() const {
  std::vector<Path> files;
  const auto add = [&](const RelPath& path) {
    if (is_private(path)) return;
    is_folder(roots_.of(path)) ? add_libraries(roots_.of(path), 1, files) : files.push_back(roots_.of(path));
  };
  for (const auto& take : plan_.takes) add(take.path);
  for (const auto& put : plan_.puts) add(put.path);
  for (const auto& move : plan_.moves) add(is_private(move.from) ? move.to : move.from);
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  std::erase_if(files, is_own_program);
  require_unused(files);
}

void Round::run(const std::string& journal, Reporter& reporter) {
  require_idle();
  stage(journal);
  for (const auto& folder : plan_.new_folders) disk_.make_folder(roots_.of(folder));
  for (const auto& move : plan_.moves) {
    check_interrupt();
    disk_.rename(roots_.of(move.from), roots_.of(move.to));
  }
  for (const auto& take : plan_.takes) {
    check_interrupt();
    disk_.rename(roots_.of(take.path), slot(take.slot));
  }
  for (const auto& put : plan_.puts) {
    check_interrupt();
    unless_scanned_away([&] { disk_.rename(slot(put.slot), roots_.of(put.path)); });
  }
  sync_folders();
  require_arrival(reporter);
  check_interrupt();
}

void Round::stage(const std::string& journal) {
  const auto write = [&](const Path& path, const Content& content, const std::string& name) {
    const auto file = disk_.create(path);
    content.copy_to(*file, name);
    file->sync();
    file->close();
  };
  disk_.make_folder(work());
  for (const auto& put : plan_.puts) {
    const auto content = plan_.staged.find(put.slot);
    if (content == plan_.staged.end()) continue;
    try {
      write(slot(put.slot), content->second, display_name(put.path));
    } catch (const OsError& error) {
      if (error.cause() != OsCause::Antivirus) throw;
      // What the scanner has left of it must not be put in place.
      make_folders(disk_, roots_.of(staging_folder()));
      if (is_there(slot(put.slot))) disk_.rename(slot(put.slot), roots_.of(staging_folder()) / slot(put.slot).name());
    }
  }
  write(work() / "journal.json", Content::of_text(journal), "the journal");
  disk_.rename(work() / "journal.json", roots_.of(journal_path(number_)));
  for (const auto& folder : {work(), work().parent(), roots_.env}) disk_.sync_folder(folder);
}

void Round::require_arrival(Reporter& reporter) const {
  for (const auto& put : plan_.puts) {
    if (is_file(roots_.of(put.path))) continue;
    if (!put.optional) throw scanned_away(put.path);
    reporter.warn(fmt::format("{}; your app does not need it", scanned_away(put.path).what()));
  }
}

// The package manager or the user may have been here since the crash, so each file is judged by what it is now.
void Round::undo(const Components& components, bool force) {
  Survey survey(tree_, components);
  disk_.make_folder(work());
  for (const auto& put : std::views::reverse(plan_.puts)) {
    const Path path = survey.location(put.path);
    if (is_there(slot(put.slot)) || !is_file(path)) continue;
    unless_scanned_away([&] {
      if (hash_file(path) == put.sha256) disk_.rename(path, slot(put.slot));
    });
  }
  for (const auto& take : std::views::reverse(plan_.takes)) undo_take(take, survey, force);
  undo_moves(survey);
  remove_folders({plan_.new_folders.rbegin(), plan_.new_folders.rend()}, survey);
  sync_folders();
  disk_.rename(roots_.of(journal_path(number_)), roots_.of(undone_journal_path(number_)));
  for (const auto& folder : {work(), work().parent()}) disk_.sync_folder(folder);
}

void Round::undo_take(const Take& take, Survey& survey, bool force) {
  const Path path = survey.location(take.path);
  if (!is_there(slot(take.slot)) || !survey.components().of(take.path).may_come_back(take.path, take.recorded_hash))
    return;
  if (is_there(path) && !take.precious) return;
  if (is_file(path)) {
    const Digest found = hash_file(path);
    Evidence those_bytes;
    those_bytes.add({.path = take.path, .sha256 = found});
    // If they are back in their place, one copy is enough.
    gate_.drop(slot(take.slot), take.path.str(), those_bytes);
    if (!is_there(slot(take.slot)) || python::record_hash(found) == take.recorded_hash) return;
    if (!force) {
      throw changed_by_user(fmt::format("{} changed after an interrupted {}, so its original cannot be restored",
                                        path.display(), plan_.command));
    }
    leave_to_gate(path, take.path);
  }
  move_back(slot(take.slot), take.path, survey);
}

void Round::undo_moves(Survey& survey) {
  if (plan_.moves.empty()) return;
  const UsersPackages pips(tree_, plan_.packages, UsersPackages::Among::Known);
  // In format 2, a path is left and filled in one round. Until it was left, what stands there is the old one.
  std::map<std::string, const Move*> leaving;
  for (const auto& move : plan_.moves) leaving.emplace(move.from.key(), &move);
  const auto has_yet_to_leave = [&](const RelPath& path) {
    return leaving.contains(path.key()) && !is_there(roots_.of(leaving.at(path.key())->to));
  };
  for (const auto& [from, to] : std::views::reverse(plan_.moves)) {
    const Path now = survey.location(to);
    if (!is_there(now) || has_yet_to_leave(to) || pips.package_with(to) != nullptr) continue;
    if (pips.package_with(from) != nullptr) {
      leave_to_gate(now, from);
    } else if (!is_private(from) || !is_there(survey.location(from))) {
      move_back(now, from, survey);
    }
  }
}

/// Whatever has taken the place gives way.
void Round::move_back(const Path& from, const RelPath& to, Survey& survey) {
  for (std::optional<RelPath> path = to; path && *path != app_root(); path = path->parent()) {
    const FileKind kind = inspect(survey.location(*path)).kind;
    if (kind == FileKind::Folder && *path != to) break;
    if (kind != FileKind::Missing) leave_to_gate(survey.location(*path), *path);
  }
  const Path folder = survey.location(to).parent();
  make_folders(disk_, folder);
  disk_.rename(from, folder / to.name());
}

void Round::leave_to_gate(const Path& place, const RelPath& origin) {
  const Path target = roots_.of(free_path(tree_, work_folder(), kRemovedEnding, removals_) / origin);
  for (const auto& made : make_folders(disk_, target.parent())) disk_.sync_folder(made.parent());
  disk_.rename(place, target);
  for (const auto& folder : {place.parent(), target.parent()}) disk_.sync_folder(folder);
}

void Round::tidy(const Components& components) {
  Survey survey(tree_, components);
  remove_folders(plan_.old_folders, survey);
  sync_folders();
}

void Round::remove_folders(const std::vector<RelPath>& innermost_first, Survey& survey) {
  for (const auto& folder : innermost_first) {
    // A later round may have put a file there.
    if (survey.kind(folder) != FileKind::Folder) continue;
    const Path place = survey.location(folder);
    // What Python and the hook write as they run does not keep a folder in being.
    if (!is_private(folder)) {
      if (const Path cache = place / "__pycache__"; inspect(cache).kind == FileKind::Folder) {
        for (const auto& name : list_folder(cache)) gate_.drop(cache / name, "__pycache__/" + name);
        disk_.remove_folder(cache);
      }
      gate_.drop(place / kHookMarker, (folder / kHookMarker).str());
    }
    disk_.remove_folder(place);
  }
}

void Round::sync_folders() {
  std::set<Path> folders{work()};
  const auto add = [&](const RelPath& path) { folders.insert(roots_.of(path).parent()); };
  for (const auto& take : plan_.takes) add(take.path);
  for (const auto& put : plan_.puts) add(put.path);
  for (const auto& move : plan_.moves) std::ranges::for_each(std::array{move.from, move.to}, add);
  std::ranges::for_each(plan_.new_folders, add);
  std::ranges::for_each(plan_.old_folders, add);
  for (const auto& folder : folders) {
    if (is_folder(folder)) disk_.sync_folder(folder);
  }
}

}  // namespace zludapack::change
