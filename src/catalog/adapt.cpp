#include "catalog/adapt.hpp"

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace zludapack {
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

}  // namespace zludapack
