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

Transaction::Transaction(Disk& disk, const Roots& roots, Components places, Reporter& reporter, bool is_dry_run)
    : gate_(disk, roots.env, reporter),
      roots_(roots),
      places_(std::move(places)),
      reporter_(reporter),
      on_disk_(roots) {
  if (is_dry_run) planned_.emplace(roots);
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
    Strings saved;
    for (const auto& rescue : find_users_files(tree(), remains_of(tree(), rounds_))) saved.push_back(rescue.to);
    return reporter_.saved(roots_.env, saved, true);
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

void Transaction::run(Plan plan, bool is_last) {
  if (plan.empty()) return;
  plan.app = roots_.app;
  const std::string journal = format_journal(plan, !is_last || !rounds_.empty());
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
  gate_.clear(remains_of(on_disk_, load_rounds(undone_journal_path(0), undone_journal_path)));
}

void Transaction::finish(const std::vector<Plan>& rounds) {
  disk().sync_folder(roots_.env / kStateFolder);
  for (const auto& plan : rounds) Round(gate_, roots_.env, plan, 0).tidy(places_);
  gate_.clear(remains_of(on_disk_, rounds));
  gate_.drop(roots_.of(committed_path()), committed_path().str());
}

}  // namespace zludapack
