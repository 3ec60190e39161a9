#include "catalog/hook_data.hpp"

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace zludapack::catalog {
namespace {

struct AdaptGroup {
  std::string name;
  bool is_default = false;
  bool is_on = false;
};

std::vector<AdaptGroup> default_adapt_groups() {
  const Json described = parse_json(embedded_files().at("installer/hook/adapt.json"));
  std::vector<AdaptGroup> groups;
  for (const auto& entry : described.items()) {
    const bool is_default = entry.value().at("default").get<bool>();
    groups.push_back({entry.key(), is_default, is_default});
  }
  return groups;
}

/// False for a word that means nothing, and so changes nothing.
bool apply_adapt_word(const std::string& word, std::vector<AdaptGroup>& groups) {
  if (word == "all" || word == "none" || word == "default") {
    for (auto& group : groups) group.is_on = word == "default" ? group.is_default : word == "all";
    return true;
  }
  const bool has_sign = word.starts_with('+') || word.starts_with('-');
  const auto group = std::ranges::find(groups, word.substr(has_sign ? 1 : 0), &AdaptGroup::name);
  if (group == groups.end()) return false;
  group->is_on = !word.starts_with('-');
  return true;
}

Json all_checks() { return parse_json(embedded_files().at("installer/checks.json")); }

}  // namespace

Strings adapt_groups() {
  Strings names;
  for (const auto& group : default_adapt_groups()) names.push_back(group.name);
  return names;
}

bool is_adapt_choice(const std::string& text) {
  auto groups = default_adapt_groups();
  const Strings words = split(lower(text), ',');
  return !words.empty() && std::ranges::all_of(words, [&](const auto& word) { return apply_adapt_word(word, groups); });
}

bool is_adapted(const std::string& group, const std::string& choice) {
  auto groups = default_adapt_groups();
  for (const auto& word : split(lower(choice), ',')) apply_adapt_word(trim(word, "\"'"), groups);
  return std::ranges::any_of(groups, [&](const AdaptGroup& each) { return each.name == group && each.is_on; });
}

std::string change_adapt_choice(const std::string& earlier, const std::string& change) {
  auto groups = default_adapt_groups();
  for (const auto& word : split(lower(earlier + "," + change), ',')) apply_adapt_word(word, groups);
  if (std::ranges::all_of(groups, &AdaptGroup::is_on)) return "all";
  if (std::ranges::none_of(groups, &AdaptGroup::is_on)) return "none";
  Strings words;
  for (const auto& group : groups) {
    if (group.is_on != group.is_default) words.push_back((group.is_on ? "+" : "-") + group.name);
  }
  return join(words, ",");
}

PackageRules package_rules() {
  const Json json = parse_json(embedded_files().at("installer/hook/packages.json"));
  PackageRules rules{.off_the_card = json.at("off_the_card").get<Strings>()};
  for (const auto& rule : json.at("hidden")) {
    rules.hidden.push_back({rule.value("package", ""), rule.value("module", ""), rule.value("why", ""),
                            Version(rule.value("since", "")), Version(rule.value("needs_torch", ""))});
  }
  for (const auto& moved : json.at("moved").items()) rules.moved.push_back(moved.key());
  return rules;
}

std::optional<KnownError> known_error_in(const std::string& error) {
  using Action = KnownError::Action;
  static const std::map<std::string, Action> actions{
      {"", Action::None}, {"hook", Action::Hook}, {"newer-torch", Action::NewerTorch}, {"self-test", Action::SelfTest}};
  const auto is_in_error = [lowered = lower(error)](const std::string& text) { return has_text(lowered, lower(text)); };
  for (const auto& known : parse_json(embedded_files().at("installer/errors.json"))) {
    if (std::ranges::none_of(known.at("texts").get<Strings>(), is_in_error)) continue;
    return KnownError{
        known.value("cause", ""),         known.value("package", ""), actions.at(known.value("action", "")),
        known.value("advice", ""),        known.value("link", ""),    known.value("then", ""),
        known.value("command", Strings())};
  }
  return std::nullopt;
}

const Strings& kinds_of_work() {
  static const Strings kinds{"image", "text", "speech", "all"};
  return kinds;
}

std::vector<Check> checks_for(const std::string& kind) {
  const Json all = all_checks();
  std::vector<Check> checks;
  for (const auto& check : all.at("checks")) {
    if (kind == "all" || contains(check.at("for").get<Strings>(), kind))
      checks.push_back({check.value("name", ""), check.value("group", ""), check.value("mb", 0U)});
  }
  std::ranges::stable_sort(checks, std::greater(), &Check::megabytes);
  return checks;
}

std::string plan_of(const Strings& names) {
  const Json all = all_checks();
  Json plan = {{"inputs", all.at("inputs")}, {"checks", Json::array()}};
  for (const auto& name : names) {
    for (const auto& check : all.at("checks")) {
      if (check.at("name") == name) plan["checks"].push_back(check);
    }
  }
  return dump_json(plan, -1);
}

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
                                 {"variables", profile.variables},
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

}  // namespace zludapack::catalog
