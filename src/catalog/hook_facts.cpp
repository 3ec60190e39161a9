#include "catalog/hook_facts.hpp"

#include "util/json.hpp"

namespace zludapack {

std::string facts_for_hook(const Catalog& catalog, const std::vector<Profile>& profiles) {
  Json facts = {{"profiles", Json::array()}, {"torch_needs", Json::object()}, {"integrated", catalog.gpus.integrated}};
  for (const auto& profile : profiles) {
    facts["profiles"].push_back({{"name", profile.name},
                                 {"scripts", profile.scripts},
                                 {"files", profile.files},
                                 {"own_zluda", !profile.own_zluda.empty()},
                                 {"flag_files", profile.flag_files},
                                 {"flags", profile.flags},
                                 {"one_of", profile.one_of},
                                 {"harmful_flags", profile.harmful_flags},
                                 {"off_card_flags", profile.off_card_flags},
                                 {"launcher_flags", profile.launcher_flags},
                                 {"embedded_flags", profile.embedded_flags},
                                 {"python_flag", profile.python_flag},
                                 {"flags_variable", profile.flags_variable}});
  }
  for (const auto& release : catalog.torch.releases) {
    for (const auto& companion : release.companions) {
      if (!companion.needs.empty())
        facts["torch_needs"][release.version + std::string(kTorchLabel)][companion.name] = companion.needs;
    }
  }
  return dump_json(facts, -1) + "\n";
}

std::vector<Profile> users_profiles_in(const std::string& facts, const std::vector<Profile>& built_in) {
  const Json entries = parse_json(facts).at("profiles");
  std::vector<Profile> profiles;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const auto name = entry->at("name").get<std::string>();
    // The user's stand first, before any built-in ones of the same name.
    const auto is_named = [&](const Json& other) { return other.at("name") == name; };
    if (std::count_if(entry, entries.end(), is_named) <= std::ranges::count(built_in, name, &Profile::name)) continue;
    std::string text;
    for (const auto& [key, value] : entry->items()) {
      // TOML spells texts and lists as JSON does.
      if (!value.is_boolean() && !value.empty() && value != "") text += key + " = " + value.dump() + "\n";
    }
    if (entry->at("own_zluda") == false) profiles.push_back(parse_users_profile(text));
  }
  return profiles;
}

}  // namespace zludapack
