#include "change/plan.hpp"

#include "util/json.hpp"

namespace zludapack {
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

}  // namespace zludapack
