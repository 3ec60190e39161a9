#include "change/work.hpp"

#include <fmt/format.h>

#include "change/listing.hpp"
#include "python/environment.hpp"

namespace zludapack {
namespace {

Trash::Rule delete_if(bool is_ours) { return is_ours ? Trash::Rule::Delete : Trash::Rule::ByEvidence; }

/// The journal of format 2 moved each thing to a name of its own, without a word of what it was.
void add_older_moves(const Tree& tree, const Plan& plan, Trash& trash) {
  for (const auto& [from, to] : plan.moves) {
    const auto part = to.below(work_folder());
    if (!part) continue;
    const std::string kept = from.below(state_path("aside")).value_or(from).str();
    const std::string name = kept.substr(kept.find('-') + 1);
    if (!is_private(from)) {
      // A swap moves packages, which have RECORDs. An update has checked each file that it moves.
      trash.parts[part->str()] = {from.str(),
                                  delete_if(plan.packages.names.empty() && tree.inspect(to).kind == FileKind::File)};
    } else if (name == "app") {
      for (const auto& file : tree.names_in(to)) {
        if (parse_number(file)) trash.parts[part->str() + "/" + file] = {.rule = Trash::Rule::Delete};
      }
    } else {
      trash.parts[part->str()] = {bundled_site_packages().str() + "/" + name,
                                  delete_if(name.starts_with("app/") || from == state_path("replaced.exe"))};
    }
  }
}

void add_replacement(const Tree& tree, const std::string& name, Trash& trash) {
  trash.parts.insert({{name + "/listing", {.rule = Trash::Rule::Delete}}, {name + "/old", {}}, {name + "/new", {}}});
  Listing listing;
  try_to([&] { listing = parse_listing(tree.read(work_folder() / name / "listing", kMaxListingSize).value_or("")); });
  for (const auto* files : {&listing.old_files, &listing.new_files}) {
    for (const auto& file : *files) trash.evidence.add(file);
  }
}

}  // namespace

RelPath slot_path(size_t round, int slot) {
  return work_folder() / (round == 0 ? std::to_string(slot) : fmt::format("{}.{}", round + 1, slot));
}

RelPath journal_path(size_t round) {
  return round == 0 ? state_path("journal.json") : work_folder() / fmt::format("journal-{}.json", round + 1);
}

RelPath undone_journal_path(size_t round) { return work_folder() / fmt::format("undone-{}.json", round + 1); }

RelPath free_path(const Tree& tree, const RelPath& folder, std::string_view name, int& number) {
  for (;;) {
    // Not the whole name, which may already be as long as a name can be.
    RelPath path = folder / fmt::format("{}-{}", ++number, name.size() < 200 ? name : "file");
    if (tree.inspect(tree.spelled(path)).kind == FileKind::Missing) return path;
  }
}

Trash trash_in_work(const Tree& tree, const std::vector<Plan>& rounds) {
  Trash trash{work_folder()};
  for (const auto& name : tree.names_in(work_folder())) {
    // "wheels" and "waiting" are from format 2. No wheel has been in the tree before there is a journal.
    if (name == staging_folder().name() || trim(name, "0123456789.").empty() || matches_glob("journal*.json", name) ||
        matches_glob("undone-*.json", name) || name.ends_with("-waiting") || (name == "wheels" && rounds.empty())) {
      trash.parts[name] = {.rule = Trash::Rule::Delete};
    } else if (name.ends_with(kReplacementEnding)) {
      add_replacement(tree, name, trash);
    } else if (name.ends_with(kRemovedEnding) || name == "wheels") {
      trash.parts[name] = {};
    }
  }
  for (size_t round = 0; round < rounds.size(); ++round) {
    const Plan& plan = rounds[round];
    for (const auto& take : plan.takes) {
      const RelPath origin = take.origin.value_or(take.path);
      trash.parts[slot_path(round, take.slot).name()] = {origin.str(),
                                                         delete_if(plan.is_before_gate && !take.precious)};
      trash.evidence.add({.path = origin, .sha256 = parse_record_hash(take.recorded_hash)});
    }
    for (const auto& file : plan.expendable) trash.evidence.add(file);
    if (plan.is_before_gate) add_older_moves(tree, plan, trash);
  }
  return trash;
}

}  // namespace zludapack
