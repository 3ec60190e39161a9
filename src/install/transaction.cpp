#include "install/transaction.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "base/interrupt.hpp"
#include "base/system.hpp"
#include "install/compose.hpp"
#include "install/survey.hpp"

namespace zludapack {
namespace {

constexpr std::string_view kJournal = "journal.json";
constexpr std::string_view kCommitted = "committed.json";

std::optional<Plan> load_plan(const Path& file) {
  const auto text = read_text(file, 64 * kMiB);
  return text ? std::optional(parse_journal(*text)) : std::nullopt;
}

void require_idle(const Path& root, const std::vector<RelPath>& paths) {
  std::vector<Path> files;
  for (const auto& path : paths) {
    if (!path.str().starts_with(kStateFolder)) files.push_back(root / path);
  }
  if (const auto busy = find_busy_file(files)) {
    throw Error(Fault::Busy, "in-use",
                fmt::format("{} is in use by {}", busy->path.display(),
                            busy->programs.empty() ? "a running program" : join_some(busy->programs)),
                "close your app and every Python window of this environment, then try again");
  }
}

template <typename Move>
std::vector<RelPath> paths_of(const std::vector<Move>& moves) {
  std::vector<RelPath> paths;
  paths.reserve(moves.size());
  for (const auto& move : moves) paths.push_back(move.path);
  return paths;
}

/// Runs a step on a new file, where a scanner's removing it is not this step's failure.
void unless_scanned_away(const std::function<void()>& step) {
  try {
    step();
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus && error.cause() != OsCause::NotFound) throw;
  }
}

}  // namespace

std::optional<Plan> interrupted_plan(const Path& root) {
  if (auto plan = load_plan(root / state_path(kJournal))) return plan;
  return load_plan(root / state_path(kCommitted));
}

Path Transaction::at(std::string_view name) const { return env_.root / state_path(name); }

Path Transaction::slot(int number) const { return at("work") / std::to_string(number); }

void Transaction::run(const Plan& plan) {
  if (plan.empty()) return;
  require_idle(env_.root, paths_of(plan.takes));
  try {
    stage(plan);
    move_files(plan);
    disk_.rename(at(kJournal), at(kCommitted));
  } catch (const std::exception&) {
    const InterruptShield shield;
    const bool undone = try_to([&] { is_file(at(kJournal)) ? undo(plan, false) : remove_tree(disk_, at("work")); });
    if (!undone) reporter_.warn("the change could not be undone yet; the next zludapack command here does that first");
    throw;
  }
  try {
    finish(plan);
  } catch (const Error& error) {
    reporter_.warn(fmt::format("the change is complete, and the next command here will tidy up: {}", error.what()));
  }
}

void Transaction::recover(bool force) {
  const InterruptShield shield;
  if (const auto unfinished = load_plan(at(kJournal))) {
    require_idle(env_.root, paths_of(unfinished->puts));
    undo(*unfinished, force);
    reporter_.note(fmt::format("Undid an interrupted {}", unfinished->command));
  }
  // Both can be there, if a power cut has also brought back the file that the run before removed last.
  if (const auto committed = load_plan(at(kCommitted))) {
    finish(*committed);
    reporter_.note(fmt::format("Finished an interrupted {}", committed->command));
  }
  remove_tree(disk_, at("work"));
}

void Transaction::stage(const Plan& plan) {
  const auto write = [&](const Path& path, const Content& content, const std::string& name) {
    const auto file = disk_.create(path);
    content.copy_to(*file, name);
    file->sync();
    file->close();
  };
  disk_.make_folder(at("work"));
  for (const auto& put : plan.puts) {
    const auto content = plan.staged.find(put.slot);
    if (content == plan.staged.end()) continue;
    try {
      write(slot(put.slot), content->second, put.path.display());
    } catch (const OsError& error) {
      if (error.cause() != OsCause::Antivirus) throw;
      disk_.remove_file(slot(put.slot));
    }
  }
  write(at("work") / kJournal, Content::of_text(format_journal(plan)), "the journal");
  disk_.rename(at("work") / kJournal, at(kJournal));
  for (const auto& folder : {at("work"), at("work").parent(), env_.root}) disk_.sync_folder(folder);
}

void Transaction::put_in_place(const Put& put) {
  unless_scanned_away([&] { disk_.rename(slot(put.slot), env_.root / put.path); });
}

void Transaction::move_files(const Plan& plan) {
  for (const auto& folder : plan.new_folders) disk_.make_folder(env_.root / folder);
  for (const auto& take : plan.takes) {
    check_interrupt();
    disk_.rename(env_.root / take.path, slot(take.slot));
  }
  for (const auto& put : plan.puts) {
    check_interrupt();
    put_in_place(put);
  }
  sync_folders(plan);
  for (const auto& put : plan.puts) {
    if (is_file(env_.root / put.path)) continue;
    const std::string message =
        put.path.display() + " was removed as soon as it was written, most likely by your antivirus";
    if (!put.optional) {
      throw Error(Fault::System, "antivirus", message,
                  "allow it in your antivirus (Windows Security > Protection history), and try again");
    }
    reporter_.warn(message + "; your app does not need it");
  }
  check_interrupt();
}

void Transaction::sync_folders(const Plan& plan) {
  std::set<Path> folders{at("work")};
  for (const auto& paths : {paths_of(plan.takes), paths_of(plan.puts), plan.new_folders, plan.old_folders}) {
    for (const auto& path : paths) folders.insert((env_.root / path).parent());
  }
  for (const auto& folder : folders) {
    if (is_folder(folder)) disk_.sync_folder(folder);
  }
}

// pip or the user may have been here since the crash, so each file is judged by what it is now.
void Transaction::undo(const Plan& plan, bool force) {
  Survey survey(env_);
  const auto is_there = [](const Path& path) { return inspect(path).kind != FileKind::Missing; };
  disk_.make_folder(at("work"));
  for (const auto& put : std::views::reverse(plan.puts)) {
    const Path path = env_.root / survey.place(put.path);
    if (is_there(slot(put.slot)) || !is_file(path)) continue;
    unless_scanned_away([&] {
      if (hash_file(path) == put.sha256) disk_.rename(path, slot(put.slot));
    });
  }
  for (const auto& take : std::views::reverse(plan.takes)) {
    const Path path = env_.root / survey.place(take.path);
    if (!is_there(slot(take.slot)) || survey.record_hash(take.path) != take.record_hash) continue;
    if (is_there(path)) {
      const Digest newcomer = hash_file(path);
      if (!take.precious || newcomer.record_form() == take.record_hash || newcomer == hash_file(slot(take.slot)))
        continue;
      if (!force) {
        throw Error(Fault::Unsuitable, "file-changed",
                    fmt::format("{} changed after an interrupted {}, and is in the way of its original", path.display(),
                                plan.command),
                    "copy it if you want to keep it, then run the same command with --force");
      }
      disk_.remove_file(path);
    }
    make_folders(disk_, path.parent());
    disk_.rename(slot(take.slot), env_.root / take.path);
  }
  remove_folders({plan.new_folders.rbegin(), plan.new_folders.rend()});
  sync_folders(plan);
  disk_.remove_file(at(kJournal));
  disk_.sync_folder(at("work").parent());
  remove_tree(disk_, at("work"));
}

void Transaction::finish(const Plan& plan) {
  disk_.sync_folder(at("work").parent());
  remove_tree(disk_, at("work"));
  remove_folders(plan.old_folders);
  sync_folders(plan);
  disk_.remove_file(at(kCommitted));
}

void Transaction::remove_folders(const std::vector<RelPath>& innermost_first) {
  Survey survey(env_);
  for (const auto& folder : innermost_first) {
    const Path path = env_.root / survey.place(folder);
    if (folder.name() == kInstalledHook.module) {
      for (const auto written_by_hook : {std::string_view("__pycache__"), kHookMarker})
        remove_tree(disk_, path / written_by_hook);
    }
    disk_.remove_folder(path);
  }
}

}  // namespace zludapack
