#include "catalog/checks.hpp"

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace zludapack {
namespace {

Json all_checks() { return parse_json(embedded_files().at("installer/checks.json")); }

}  // namespace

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

}  // namespace zludapack
