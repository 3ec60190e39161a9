#include "change/transaction.hpp"

#include <fmt/format.h>

#include "change/round.hpp"
#include "change/work.hpp"
#include "util/threads.hpp"

namespace zludapack {
namespace {

constexpr uint64_t kMaxJournalSize = 64 * kMiB;

RelPath committed_path() { return state_path("committed.json"); }

std::optional<Plan> load_plan(const Path& file, const Components& components) {
  const auto text = read_text(file, kMaxJournalSize);
  return text ? std::optional(parse_journal(*text, components)) : std::nullopt;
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
      reporter_.warn("the change could not be undone yet; the next zludapack command here does that first");
    throw;
  }
  try {
    finish(rounds_);
  } catch (const Error& error) {
    reporter_.warn(fmt::format("the change is complete, and the next command here will tidy up: {}", error.what()));
  }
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

}  // namespace zludapack
