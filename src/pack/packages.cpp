#include "pack/contents.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "python/torch.hpp"
#include "python/wheel.hpp"
#include "util/url.hpp"

namespace zludapack::pack {
namespace {

/// A runtime can have hundreds of wheels, and all are open at once.
constexpr size_t kInMemoryPerWheel = 128 * kKiB;

/// A matrix of Pythons is given the wheels for all of them.
std::vector<python::WheelSource> choose_given(const std::vector<Path>& paths, const Version& python) {
  std::vector<python::WheelSource> chosen;
  for (const auto& path : paths) {
    const auto name = python::WheelName::parse(path.name());
    if (!name || !name->fit(python)) continue;
    if (std::ranges::find(chosen, name->package, &python::WheelSource::package) != chosen.end())
      throw usage_error(fmt::format("two wheels of {} were given", name->package), "pass one");
    chosen.push_back({.file_name = path.name(), .path = path, .is_given = true});
  }
  for (const auto& path : paths) {
    const auto name = python::WheelName::parse(path.name());
    if (name && std::ranges::find(chosen, name->package, &python::WheelSource::package) != chosen.end()) continue;
    throw usage_error(fmt::format("{} is not a wheel for Python {} on win_amd64", path.name(), python.first(2).str()),
                      "pass one that is, under the file name that it was built with");
  }
  return chosen;
}

void require_python(const std::string& wanted, const std::string& name, const Version& python) {
  bool fits = true;
  // As pip does, pass over a specifier that makes no sense.
  try_to([&] { fits = python::meets_specifiers(python, wanted); });
  if (fits) return;
  throw usage_error(fmt::format("{} needs Python {}, and the runtime has {}", name, wanted, python.str()),
                    "pass a wheel for this Python, or another --python");
}

Package open_package(const python::WheelSource& wheel, const Version& python, const fetch::Fetcher& fetcher,
                     Reporter& reporter) {
  const std::string& name = wheel.file_name;
  const bool is_local = wheel.url.empty() || (!wheel.path.empty() && is_file(wheel.path));
  if (is_local) require_file(wheel.path, "the wheel");
  const Bytes bytes = is_local ? open_file(wheel.path)
                               : fetcher.fetch({name, wheel.url, wheel.sha256, wheel.size, 8 * kGiB, "--wheel"});
  const Digest digest = is_local ? sha256_of(*stream_of(bytes)) : wheel.sha256.value();
  if (wheel.sha256.value_or(digest) != digest) {
    if (!wheel.is_given) throw fetch::hash_mismatch(wheel.path.display(), wheel.sha256.value(), digest);
    reporter.warn(fmt::format("{} differs from the lock file's wheel of that name, and is used as you gave it",
                              wheel.path.display()));
  }
  // Each file is read again for every bundle and format.
  archive::FileGatherer inflated(kInMemoryPerWheel);
  for (const auto& [path, content] : python::open_wheel(bytes, name)) inflated.add(path, *content.open());
  const FileSet& files = inflated.files;
  const python::WheelMetadata metadata = python::read_metadata(files);
  Package package{
      wheel.package(), python::lay_out_wheel(files, name), {name, public_url(wheel.url), digest, metadata.license}};
  if (wheel.is_given) require_python(metadata.requires_python, name, python);
  return package;
}

}  // namespace

std::vector<python::WheelSource> choose_wheels(const catalog::RuntimeSpec& spec, const Version& python) {
  std::vector<python::WheelSource> wheels = choose_given(spec.wheels, python);
  if (spec.lock) {
    require_file(*spec.lock, "the lock file");
    wheels = python::read_lock_file(decode_text(read_file(*spec.lock, 32 * kMiB)), *spec.lock, python,
                                    std::move(wheels), {spec.groups, spec.extras});
  }
  std::ranges::sort(wheels, {}, [](const python::WheelSource& wheel) { return lower(wheel.file_name); });
  return wheels;
}

void require_fitting_wheels(const catalog::RuntimeSpec& spec, const std::string& python, const catalog::Build& build) {
  std::vector<python::WheelSource> wheels;
  // Other faults can depend on Python's patch level, which may not be known yet.
  try_to([&] { wheels = choose_wheels(spec, Version(python)); });
  for (const auto& wheel : wheels) {
    const auto torch = wheel.package() == "torch"
                           ? python::build_of_label(python::WheelName::parse(wheel.file_name).value().version)
                           : std::nullopt;
    if (const auto problem = torch ? python::build_problem(*torch, build.torch_cuda, build.name()) : std::nullopt)
      throw problem->with_fix(
          fmt::format("put a Windows torch for CUDA {} into the runtime", join(build.torch_cuda, " or ")));
  }
}

std::vector<Package> open_packages(const std::vector<python::WheelSource>& wheels, const Version& python, unsigned jobs,
                                   const fetch::Fetcher& fetcher, Reporter& reporter) {
  std::vector<Package> packages(wheels.size());
  // Downloads wait on the network more than on a core.
  parallel_for(wheels.size(), std::max(jobs, 4U),
               [&](size_t i) { packages[i] = open_package(wheels[i], python, fetcher, reporter); });
  return packages;
}

void warn_of_unmet_requirements(const FileSet& runtime, const Version& python, Reporter& reporter) {
  std::map<std::string, python::WheelMetadata> packages;
  // Each package, and each extra that another asks of it.
  std::vector<std::pair<std::string, std::string>> asked;
  for (const auto& [path, content] : runtime) {
    if (!path.str().ends_with("/METADATA") || !matches_glob("Lib/site-packages/*.dist-info/METADATA", path.str()))
      continue;
    asked.emplace_back(python::package_of_info(path.parent().value().name()), "");
    packages[asked.back().first] = python::parse_metadata(content.read());
  }
  std::set<std::string> warnings;
  for (size_t i = 0; i < asked.size(); ++i) {
    const auto [name, extra] = asked[i];
    for (const auto& line : packages.at(name).requirements) {
      const python::Requirement requirement(line);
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

}  // namespace zludapack::pack
