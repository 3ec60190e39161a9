#include "catalog/hook_data.hpp"

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace zludapack::catalog {
namespace {

const Json& described_groups() {
  static const Json groups = parse_json(embedded_files().at("installer/hook/adapt.json"));
  return groups;
}

bool is_whole_choice(const std::string& word) { return word == "all" || word == "none" || word == "default"; }

Strings words_of(const std::string& choice) {
  Strings words = split(lower(choice), ',');
  for (auto& word : words) word = trim(word, "\"'");
  return words;
}

std::string group_in(const std::string& word) {
  return word.substr(word.starts_with('+') || word.starts_with('-') ? 1 : 0);
}

Json all_checks() { return parse_json(embedded_files().at("installer/checks.json")); }

}  // namespace

Strings adapt_groups() {
  Strings names;
  for (const auto& group : described_groups().items()) names.push_back(group.key());
  return names;
}

bool is_adapt_choice(const std::string& text) {
  const Strings words = split(lower(text), ',');
  return !words.empty() && std::ranges::all_of(words, [&](const std::string& word) {
    return is_whole_choice(word) || contains(adapt_groups(), group_in(word));
  });
}

std::optional<bool> chosen_for(const std::string& group, const std::string& choice) {
  std::optional<bool> is_on;
  for (const auto& word : words_of(choice)) {
    if (is_whole_choice(word)) is_on = word == "default" ? std::nullopt : std::optional(word == "all");
    if (group_in(word) == group) is_on = !word.starts_with('-');
  }
  return is_on;
}

std::string change_adapt_choice(const std::string& earlier, const std::string& change) {
  const std::string choice = earlier + "," + change;
  // What it says of a group that has no name is what it says of all.
  const auto of_all = chosen_for("*", choice);
  Strings words;
  if (of_all) words.emplace_back(*of_all ? "all" : "none");
  for (const auto& group : adapt_groups()) {
    const auto is_on = chosen_for(group, choice);
    if (is_on && is_on != of_all) words.push_back((*is_on ? "+" : "-") + group);
  }
  return join(words, ",");
}

bool has_group(const std::string& backend, const std::string& group) {
  return described_groups().at(group).at("on").contains(backend);
}

Strings groups_on_trial(const std::string& backend) {
  Strings names;
  for (const auto& group : described_groups().items()) {
    if (group.value().at("on").value(backend, Json()) == "if quicker") names.push_back(group.key());
  }
  return names;
}

Strings remedies_for_error(const std::string& error, const std::string& backend) {
  Strings words;
  for (const auto& group : described_groups().items()) {
    const std::string sign = group.value().value("after", "");
    if (!sign.empty() && has_text(error, sign) && has_group(backend, group.key())) words.push_back("+" + group.key());
  }
  return words;
}

PackageRules package_rules(const std::string& backend) {
  const Json json = parse_json(embedded_files().at("installer/hook/packages.json"));
  PackageRules rules{.off_the_card = json.at("off_the_card").value(backend, Strings())};
  for (const auto& rule : json.at("hidden")) {
    if (!backend.empty() && !contains(rule.at("on").get<Strings>(), backend)) continue;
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
      checks.push_back({check.value("name", ""), check.value("remedies", Strings()), check.value("mb", 0U),
                        check.value("times", Strings())});
  }
  std::ranges::stable_sort(checks, std::greater(), &Check::megabytes);
  return checks;
}

std::string plan_of(const Strings& names, const std::string& timed_group) {
  const Json all = all_checks();
  Json plan = {{"inputs", all.at("inputs")}, {"timed", timed_group}, {"checks", Json::array()}};
  for (const auto& name : names) {
    for (const auto& check : all.at("checks")) {
      if (check.at("name") == name) plan["checks"].push_back(check);
    }
  }
  return dump_json(plan, -1);
}

std::string facts_for_hook(const Catalog& catalog, const std::vector<Profile>& profiles, const std::string& backend) {
  Json facts = {{"profiles", Json::array()}, {"torch_needs", Json::object()}, {"integrated", catalog.gpus.integrated}};
  for (const auto& profile : profiles) {
    const BackendFlags& flags = profile.flags.at(backend);
    facts["profiles"].push_back({{"name", profile.name},
                                 {"scripts", profile.scripts},
                                 {"files", profile.files},
                                 {"own_zluda", !profile.own_zluda.empty()},
                                 {"flag_files", profile.flag_files},
                                 {"flags", flags.added},
                                 {"one_of", flags.one_of},
                                 {"harmful_flags", flags.harmful},
                                 {"off_card_flags", profile.off_card_flags},
                                 {"launcher_flags", profile.launcher_flags},
                                 {"embedded_flags", profile.embedded_flags},
                                 {"python_flag", profile.python_flag},
                                 {"variables", profile.variables},
                                 {"flags_variable", profile.flags_variable}});
  }
  for (const TorchFacts* torches : {&catalog.torch, &catalog.rocm_facts.torch}) {
    for (const auto& release : torches->releases) {
      for (const auto& companion : release.companions) {
        if (!companion.needs.empty())
          facts["torch_needs"][release.version + release.label][companion.name] = companion.needs;
      }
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
