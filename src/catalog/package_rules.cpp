#include "catalog/package_rules.hpp"

#include "util/embedded.hpp"
#include "util/json.hpp"

namespace zludapack {

PackageRules package_rules() {
  const Json json = parse_json(embedded_files().at("installer/hook/packages.json"));
  PackageRules rules{.off_the_card = json.at("off_the_card").get<Strings>()};
  for (const auto& rule : json.at("hidden")) {
    rules.hidden.push_back({rule.value("package", ""), rule.value("module", ""), rule.value("why", ""),
                            Version(rule.value("since", "")), Version(rule.value("needs_torch", ""))});
  }
  return rules;
}

}  // namespace zludapack
