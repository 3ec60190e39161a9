#include "python/requirement.hpp"

#include "platform/disk.hpp"
#include "python/markers.hpp"
#include "python/package_version.hpp"
#include "python/wheel.hpp"

namespace zludapack {

Requirement::Requirement(const std::string& text) {
  const size_t end = std::min(text.find(';'), text.size());
  const size_t name_end = std::min(text.find_first_of(" \t[(<>=!~@"), end);
  package = normalise_package(text.substr(0, name_end));
  const std::string rest = text.substr(name_end, end - name_end);
  const size_t extras_end = rest.find(']') + 1;
  for (const auto& extra : split(trim(rest.substr(0, extras_end), " \t[]"), ','))
    extras.push_back(normalise_package(extra));
  if (!contains(rest, '@')) specifiers = split(trim(rest.substr(extras_end), " \t()"), ',');
  marker = trim(text.substr(end), "; \t");
}

bool Requirement::applies(const Version& python, const std::string& extra) const {
  bool holds = marker.empty();
  if (!holds) try_to([&] { holds = marker_holds(marker, python, {.extra = extra}); });
  return holds;
}

bool Requirement::is_met_by(const std::string& version) const {
  const auto parsed = PackageVersion::parse(version);
  return !parsed ||
         std::ranges::all_of(specifiers, [&](const std::string& one) { return parsed->meets(one).value_or(true); });
}

}  // namespace zludapack
