#include "catalog/hook_facts.hpp"

#include "base/json.hpp"

namespace zludapack {

std::string facts_for_hook(const Catalog& catalog) {
  Json facts = {{"profiles", Json::array()}, {"torch_needs", Json::object()}};
  for (const auto& profile : catalog.profiles) {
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

}  // namespace zludapack
