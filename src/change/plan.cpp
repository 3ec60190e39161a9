#include "change/plan.hpp"

#include <fmt/format.h>

#include "python/environment.hpp"
#include "util/json.hpp"

namespace zludapack::change {
namespace {

size_t number_in(const Json& entry, const char* key, size_t limit) {
  const Json& number = entry.at(key);
  if (!number.is_number_unsigned() || number >= limit) throw bad_archive(std::string("it has a wrong ") + key);
  return number.get<size_t>();
}

void read_moves(const Json& json, const Components& components, Plan& plan) {
  for (const auto& entry : json.at("moves")) {
    Move move{components.movable(entry.at("from").get<RelPath>()), components.movable(entry.at("to").get<RelPath>())};
    if (!is_private(move.from) && !is_private(move.to)) throw bad_archive("a move in it bypasses the state's folder");
    plan.moves.push_back(std::move(move));
  }
  if (json.at("format") == 3) {
    json.at("packages").get_to(plan.packages.names);
    for (const auto& record : json.at("records")) plan.packages.records.insert(record.get<Digest>());
    return;
  }
  // Format 2 names a package by a pattern such as "Lib/site-packages/typing?extensions-*.dist-info/RECORD".
  for (const auto& seal : json.at("seals")) {
    const std::string info = Path(seal.at("pattern").get<std::string>()).parent().name();
    plan.packages.names.insert(replace_all(info.substr(0, info.find('-')), "?", "-"));
    for (const auto& record : seal.at("known")) plan.packages.records.insert(record.get<Digest>());
  }
}

Plan read_journal(const Json& json, const Components& components) {
  require_format(json, 3, "this environment's journal", Fault::Unsuitable);
  const auto path_of = [&](const Json& entry) { return components.writable_file(entry.at("path").get<RelPath>()); };
  const auto slot_of = [](const Json& entry) { return static_cast<int>(number_in(entry, "slot", INT32_MAX)); };
  Plan plan{.command = json.at("command").get<std::string>()};
  for (const auto& folder : json.at("new_folders"))
    plan.new_folders.push_back(components.writable_folder(folder.get<RelPath>()));
  for (const auto& folder : json.at("old_folders"))
    plan.old_folders.push_back(components.writable_folder(folder.get<RelPath>()));
  for (const auto& take : json.at("takes")) {
    plan.takes.push_back(
        {path_of(take), slot_of(take), take.at("precious").get<bool>(), take.at("record_hash").get<std::string>()});
    if (take.contains("origin")) plan.takes.back().origin = take.at("origin").get<RelPath>();
  }
  plan.is_before_gate = !json.contains("expendable");
  for (const auto& file : json.value("expendable", Json::array())) {
    plan.expendable.push_back({file.at("path").get<RelPath>(), file.at("size").get<uint64_t>(),
                               file.at("modified").get<uint64_t>(), file.at("sha256").get<Digest>()});
  }
  for (const auto& put : json.at("puts"))
    plan.puts.push_back({slot_of(put), path_of(put), put.at("sha256").get<Digest>()});
  if (json.at("format") == 1) return plan;
  plan.app = checked_way_to_app(json.at("app").get<std::string>());
  read_moves(json, components, plan);
  return plan;
}

bool is_staging(const std::string& name) {
  return name == staging_folder().name() || name == staging_folder().name() + std::string(kJudgedEnding);
}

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
      trash.parts[part->str()] = {python::bundled_site_packages().str() + "/" + name,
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

std::string format_journal(const Plan& plan) {
  Json json = {{"format", 3},
               {"command", plan.command},
               {"app", plan.app},
               {"new_folders", plan.new_folders},
               {"old_folders", plan.old_folders},
               {"packages", plan.packages.names},
               {"records", plan.packages.records}};
  for (const char* list : {"moves", "takes", "puts", "expendable"}) json[list] = Json::array();
  for (const auto& take : plan.takes) {
    json["takes"].push_back(
        {{"path", take.path}, {"slot", take.slot}, {"precious", take.precious}, {"record_hash", take.recorded_hash}});
    if (take.origin) json["takes"].back()["origin"] = *take.origin;
  }
  for (const auto& put : plan.puts)
    json["puts"].push_back({{"slot", put.slot}, {"path", put.path}, {"sha256", put.sha256}});
  for (const auto& [path, size, modified, sha256] : plan.expendable)
    json["expendable"].push_back({{"path", path}, {"size", size}, {"modified", modified}, {"sha256", sha256.value()}});
  for (const auto& move : plan.moves) json["moves"].push_back({{"from", move.from}, {"to", move.to}});
  return dump_json(json) + "\n";
}

Plan parse_journal(std::string_view text, const Components& components) {
  return read_json(
      text, [&](const Json& json) { return read_journal(json, components); },
      [](const std::string& problem) { return damaged_state("journal.json", problem); });
}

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
    if (is_staging(name) || trim(name, "0123456789.").empty() || matches_glob("journal*.json", name) ||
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
      trash.evidence.add({.path = origin, .sha256 = python::parse_record_hash(take.recorded_hash)});
    }
    for (const auto& file : plan.expendable) trash.evidence.add(file);
    if (plan.is_before_gate) add_older_moves(tree, plan, trash);
  }
  return trash;
}

int PlanBuilder::take(const RelPath& path, bool precious) {
  plan_.takes.push_back({survey_.place(path), ++slots_, precious, survey_.recorded_hash(path)});
  return slots_;
}

int PlanBuilder::stage(Content content) {
  plan_.staged.emplace(++slots_, std::move(content));
  return slots_;
}

void PlanBuilder::put(int slot, const RelPath& path, const Digest& sha256, bool optional) {
  plan_.puts.push_back({slot, new_name(path), sha256, optional});
  make_way_for(plan_.puts.back().path);
}

void PlanBuilder::discard(const RelPath& path, const std::optional<RelPath>& origin) {
  if (survey_.kind(path) != FileKind::File || is_taken(path)) return;
  take(path, false);
  plan_.takes.back().origin = origin;
}

void PlanBuilder::give_up(const FileRecord& file, const std::optional<RelPath>& origin) {
  give_up(survey_.known(file.path));
  plan_.expendable.back().path = origin.value_or(file.path);
}

void PlanBuilder::keep(const RelPath& path) {
  std::erase_if(plan_.takes, [&](const Take& take) { return take.path == survey_.place(path); });
}

bool PlanBuilder::is_taken(const RelPath& path) const {
  return std::ranges::find(plan_.takes, survey_.place(path), &Take::path) != plan_.takes.end();
}

void PlanBuilder::move(const RelPath& from, const RelPath& to) {
  plan_.moves.push_back({survey_.place(from), new_name(to)});
  make_way_for(plan_.moves.back().to);
}

RelPath PlanBuilder::free_path(std::string_view folder, std::string_view name) {
  return change::free_path(survey_.tree(), survey_.place(state_path(folder)), name, numbers_[fold_case(name)]);
}

RelPath PlanBuilder::new_name(const RelPath& path) {
  const auto parent = path.parent();
  return parent ? survey_.place(*parent) / path.name() : path;
}

void PlanBuilder::make_way_for(const RelPath& path) {
  for (auto folder = path.parent(); folder && *folder != app_root(); folder = folder->parent()) {
    // The transaction makes the first two.
    if (folder->str() == kStateFolder || *folder == work_folder() || missing_.contains(*folder)) break;
    const FileKind kind = survey_.tree().inspect(*folder).kind;
    if (kind == FileKind::Folder) break;
    if (kind != FileKind::Missing) {
      throw Error(Fault::Unsuitable, "in-the-way",
                  survey_.tree().location(*folder).display() + " should be a folder, and is not",
                  "move it out of the environment");
    }
    missing_.insert(survey_.components().writable_folder(*folder));
  }
}

std::vector<RelPath> PlanBuilder::folders_made() const {
  std::vector<RelPath> folders;
  std::ranges::remove_copy_if(missing_, std::back_inserter(folders), is_private);
  return folders;
}

Change& PlanBuilder::show(Change::Kind kind, const RelPath& path) {
  return plan_.changes.emplace_back(
      Change{kind, survey_.place(path), survey_.components().of(path).describe(survey_.place(path))});
}

void PlanBuilder::warn(std::string message, Fix fix) { plan_.warnings.push_back({std::move(message), std::move(fix)}); }

Plan PlanBuilder::finish() {
  const Components& components = survey_.components();
  for (const auto& take : plan_.takes) {
    for (const auto& folder : components.of(take.path).folders_left_empty()) remove_if_empty(folder);
  }
  plan_.new_folders.assign(missing_.begin(), missing_.end());
  plan_.old_folders.assign(unused_.rbegin(), unused_.rend());
  const auto activates = [&](const RelPath& path) { return components.of(path).handling(path).activates; };
  std::ranges::stable_partition(plan_.takes, activates, &Take::path);
  std::ranges::stable_partition(plan_.puts, std::not_fn(activates), &Put::path);
  return std::move(plan_);
}

PlannedTree::PlannedTree(const Roots& roots) : disk_(roots) { set(work_folder(), {.is_new_folder = true}); }

void PlannedTree::apply(const Plan& plan, size_t round) {
  for (const auto& [slot, content] : plan.staged) set(slot_path(round, slot), {.new_file = content});
  for (const auto& folder : plan.new_folders) set(folder, {.is_new_folder = true});
  for (const auto& [from, to] : plan.moves) move(from, to);
  for (const auto& take : plan.takes) move(take.path, slot_path(round, take.slot));
  for (const auto& put : plan.puts) move(slot_path(round, put.slot), put.path);
}

void PlannedTree::set(const RelPath& path, Entry entry) {
  entry.name = path.name();
  changed_.insert_or_assign(path.key(), std::move(entry));
}

void PlannedTree::move(const RelPath& from, const RelPath& to) {
  set(to, find(from));
  const std::string prefix = from.key() + "/";
  for (auto at = changed_.lower_bound(prefix); at != changed_.end() && at->first.starts_with(prefix);) {
    changed_.insert_or_assign(to.key() + "/" + at->first.substr(prefix.size()), at->second);
    at = changed_.erase(at);
  }
  set(from, {});
}

PlannedTree::Entry PlannedTree::find(const RelPath& path) const {
  for (std::optional<RelPath> above = path; above; above = above->parent()) {
    const auto at = changed_.find(above->key());
    if (at == changed_.end()) continue;
    if (*above == path) return at->second;
    return at->second.on_disk ? Entry{*at->second.on_disk / *path.below(*above)} : Entry();
  }
  return {path};
}

FileInfo PlannedTree::inspect(const RelPath& path) const {
  const Entry entry = find(path);
  if (entry.new_file) return {FileKind::File, entry.new_file->size};
  if (entry.is_new_folder) return {FileKind::Folder};
  return entry.on_disk ? disk_.inspect(*entry.on_disk) : FileInfo();
}

std::optional<std::string> PlannedTree::spelling(const RelPath& path) const {
  const Entry entry = find(path);
  if (!entry.is_there()) return std::nullopt;
  return entry.name.empty() ? disk_.spelling(entry.on_disk.value()) : entry.name;
}

Strings PlannedTree::names_in(const RelPath& folder) const {
  const std::string prefix = folder.key() + "/";
  const auto on_disk = find(folder).on_disk;
  Strings names = on_disk ? disk_.names_in(*on_disk) : Strings();
  std::erase_if(names, [&](const std::string& name) { return changed_.contains(prefix + fold_case(name)); });
  for (auto at = changed_.lower_bound(prefix); at != changed_.end() && at->first.starts_with(prefix); ++at) {
    if (at->second.is_there() && at->first.find('/', prefix.size()) == std::string::npos)
      names.push_back(at->second.name);
  }
  std::ranges::sort(names);
  return names;
}

Content PlannedTree::content(const RelPath& path, uint64_t size) const {
  return find(path).new_file.value_or(Content::of_file(location(path), size));
}

}  // namespace zludapack::change
