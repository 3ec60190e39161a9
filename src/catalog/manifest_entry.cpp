#include <sstream>

#include "catalog/manifest.hpp"
#include "util/toml_library.hpp"

namespace zludapack {

std::string manifest_entry(const Build& build) {
  toml::array hip;
  for (const auto& version : build.hip) hip.push_back(version);
  toml::table entry{{"release", build.release},
                    {"rocm", build.rocm},
                    {"hip", std::move(hip)},
                    {"url", build.url},
                    {"sha256", build.sha256.value().hex()},
                    {"size", static_cast<int64_t>(build.size.value())},
                    {"hash_source", "zludapack pin"},
                    {"aliases", build.alias_set}};
  if (!build.driver_before.empty()) entry.insert("driver_before", build.driver_before);
  if (!build.license.empty()) entry.insert("license", build.license);
  const toml::table manifest{{"build", toml::array{std::move(entry)}}};
  // With no flags all text is quoted ASCII, which any shell can redirect into a file unharmed.
  std::ostringstream text;
  text << toml::toml_formatter(manifest, toml::format_flags::none) << '\n';
  return text.str();
}

}  // namespace zludapack
