#include "pack/requirements.hpp"

#include <fmt/format.h>

#include <set>

#include "python/requirement.hpp"
#include "python/wheel.hpp"

namespace zludapack {

void warn_of_unmet_requirements(const FileSet& runtime, const Version& python, Reporter& reporter) {
  std::map<std::string, WheelMetadata> packages;
  // Each package, and each extra that another asks of it.
  std::vector<std::pair<std::string, std::string>> asked;
  for (const auto& [path, content] : runtime) {
    if (!path.str().ends_with("/METADATA") || !matches_glob("Lib/site-packages/*.dist-info/METADATA", path.str()))
      continue;
    asked.emplace_back(package_of_info(path.parent().value().name()), "");
    packages[asked.back().first] = parse_metadata(content.read());
  }
  std::set<std::string> warnings;
  for (size_t i = 0; i < asked.size(); ++i) {
    const auto [name, extra] = asked[i];
    for (const auto& line : packages.at(name).requirements) {
      const Requirement requirement(line);
      if (!requirement.applies(python, extra)) continue;
      const auto found = packages.find(requirement.package);
      if (found == packages.end() || !requirement.is_met_by(found->second.version)) {
        warnings.insert(fmt::format("{} needs {} on Windows, and the runtime has {}", name, requirement.text(),
                                    found == packages.end() ? "none" : found->second.version));
        continue;
      }
      for (const auto& more : requirement.extras) {
        if (!contains(asked, std::pair(requirement.package, more))) asked.emplace_back(requirement.package, more);
      }
    }
  }
  for (const auto& warning : warnings)
    reporter.warn(
        warning, warning == *warnings.rbegin() ? "lock again for Windows, or add what is missing with --wheel" : Fix());
}

}  // namespace zludapack
