#include "install/plan.hpp"

#include "base/json.hpp"
#include "install/state.hpp"

namespace zludapack {
namespace {

int slot_of(const Json& entry) {
  if (!entry.at("slot").is_number_unsigned()) throw bad_archive("a slot in it is not a number");
  return entry.at("slot").get<int>();
}

RelPath checked_path(const Json& entry) {
  auto path = entry.at("path").get<RelPath>();
  require_ours_to_change(path);
  return path;
}

std::vector<RelPath> checked_folders(const Json& list) {
  auto folders = list.get<std::vector<RelPath>>();
  for (const auto& folder : folders) {
    // What pip could not remove of torch, because a file of ours was in it.
    if (folder.key() != "lib/site-packages/torch") require_ours_to_change(folder / "file.dll");
  }
  return folders;
}

Plan read_journal(const Json& json) {
  require_format(json, 1, "this environment's journal", Fault::Unsuitable);
  Plan plan{.command = json.at("command").get<std::string>(),
            .new_folders = checked_folders(json.at("new_folders")),
            .old_folders = checked_folders(json.at("old_folders"))};
  for (const auto& take : json.at("takes")) {
    plan.takes.push_back({checked_path(take), slot_of(take), take.at("precious").get<bool>(),
                          take.at("record_hash").get<std::string>()});
  }
  for (const auto& put : json.at("puts")) {
    plan.puts.push_back({slot_of(put), checked_path(put), put.at("sha256").get<Digest>()});
  }
  return plan;
}

}  // namespace

std::string format_journal(const Plan& plan) {
  Json json = {{"format", 1},
               {"command", plan.command},
               {"new_folders", plan.new_folders},
               {"takes", Json::array()},
               {"puts", Json::array()},
               {"old_folders", plan.old_folders}};
  for (const auto& take : plan.takes) {
    json["takes"].push_back(
        {{"path", take.path}, {"slot", take.slot}, {"precious", take.precious}, {"record_hash", take.record_hash}});
  }
  for (const auto& put : plan.puts)
    json["puts"].push_back({{"slot", put.slot}, {"path", put.path}, {"sha256", put.sha256}});
  return dump_json(json) + "\n";
}

Plan parse_journal(std::string_view text) {
  return read_json(text, read_journal,
                   [](const std::string& problem) { return damaged_state("journal.json", problem); });
}

}  // namespace zludapack
