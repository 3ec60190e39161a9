#include "catalog/catalog.hpp"

#include <fmt/format.h>

namespace zludapack::catalog {
namespace {

Error no_such_build(const Catalog& catalog, const std::string& wanted) {
  Strings known;
  for (const auto& build : catalog.builds) known.push_back(fmt::format("{} (ROCm {})", build.release, build.rocm));
  return {Fault::Usage, "unknown-build", fmt::format("the catalogue has no {}", wanted),
          fmt::format("choose one of {}; or add yours with --manifest", join_some(known, 12))};
}

}  // namespace

const Strings& backend_names() {
  static const Strings names{"zluda", "rocm"};
  return names;
}

const Strings& axis_names() {
  static const Strings names{"rocm", "release", "python", "format", "variant"};
  return names;
}

const Strings& format_names() {
  static const Strings names{"tar.br", "tar.zst", "tar.gz", "zip", "whl"};
  return names;
}

Complaint axis_value_complaint(const std::string& axis, const std::string& value) {
  if (axis == "release") return release_complaint(value);
  if (axis == "rocm" && (!is_version(value, 1) || value.size() > 2)) return "must be a major version, such as 6";
  if (axis == "python" && !is_version(value, 3)) return "must be a full version, such as 3.12.10";
  if (axis == "variant" && !is_short_name(value)) return "must be the name of a [[variant]], or zluda";
  if (axis == "format" && !contains(format_names(), value)) return "must be one of " + join(format_names(), ", ");
  return std::nullopt;
}

const Build* Catalog::find(const std::string& release, int rocm) const {
  const auto at =
      std::ranges::find_if(builds, [&](const Build& b) { return same_name(b.release, release) && b.rocm == rocm; });
  return at == builds.end() ? nullptr : &*at;
}

const Build* Catalog::find(const Digest& sha256) const {
  const auto at = std::ranges::find_if(builds, [&](const Build& build) { return build.sha256 == sha256; });
  return at == builds.end() ? nullptr : &*at;
}

const Build* Catalog::find_url(const std::string& url) const {
  const auto at = std::ranges::find(builds, url, &Build::url);
  return at == builds.end() ? nullptr : &*at;
}

const PythonPin* Catalog::find_python(const Digest& sha256) const {
  const auto at = std::ranges::find(pythons, sha256, &PythonPin::sha256);
  return at == pythons.end() ? nullptr : &*at;
}

const PythonPin& Catalog::python(const std::string& version) const {
  if (const auto pin = std::ranges::find(pythons, version, &PythonPin::version); pin != pythons.end()) return *pin;
  throw Error(Fault::Usage, "unpinned", "the catalogue has no Python " + version,
              "add a [[python]] table with --manifest, or give `pack` its embeddable zip with --python ZIP");
}

const Build* Catalog::default_for(int rocm) const {
  const Build* newest = nullptr;
  for (const auto& build : builds) {
    if (build.rocm != rocm) continue;
    if (build.is_default) return &build;
    newest = &build;
  }
  return newest;
}

const Build& Catalog::select(const std::optional<std::string>& release, int rocm) const {
  if (const Build* build = release ? find(*release, rocm) : default_for(rocm)) return *build;
  throw no_such_build(*this, fmt::format("ZLUDA {}for ROCm {}", release ? *release + " " : "", rocm));
}

std::vector<const Build*> Catalog::candidates(const std::optional<std::string>& release) const {
  std::vector<const Build*> found;
  for (const auto& build : builds) {
    if (release ? same_name(build.release, *release) : default_for(build.rocm) == &build) found.push_back(&build);
  }
  if (found.empty()) throw no_such_build(*this, "ZLUDA " + release.value_or(""));
  return found;
}

Strings Catalog::torch_cuda() const {
  Strings versions;
  for (const auto& build : builds) {
    for (const auto& version : build.torch_cuda) {
      if (!contains(versions, version)) versions.push_back(version);
    }
  }
  return versions;
}

}  // namespace zludapack::catalog
