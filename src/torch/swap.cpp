#include "torch/swap.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "python/wheel.hpp"

namespace zludapack::torch {
namespace {

using Packages = std::vector<InstalledPackage>;

bool rules_out(const python::Requirement& requirement, const WantedWheel& wheel, const Version& python) {
  return requirement.package == wheel.package && requirement.applies(python) && !requirement.is_met_by(wheel.version);
}

bool is_built_for_another(const InstalledPackage& package, const catalog::TorchRelease& release,
                          const WantedWheel& torch, const Version& python) {
  bool uses_torch = false;
  bool names_this_torch = false;
  for (const auto& text : package.requirements) {
    const python::Requirement requirement(text);
    if (requirement.package != torch.package || has_text(requirement.marker, "extra")) continue;
    uses_torch = true;
    names_this_torch =
        names_this_torch || (!requirement.exact_version().empty() && !rules_out(requirement, torch, python));
  }
  if (names_this_torch && has_text(package.version, catalog::kTorchLabel)) return false;
  return contains(release.extensions, package.name) || (uses_torch && has_text(package.version, "+cu"));
}

/// The pin of the newest version that passes the test and is for this Python.
template <typename Test>
std::optional<WantedWheel> best_pinned(const catalog::TorchFacts& facts, const std::string& package,
                                       const Version& python, const Test& accepts) {
  std::optional<WantedWheel> best;
  for (const auto& pin : facts.pins) {
    const python::WheelName name = *python::WheelName::parse(pin.name);
    if (name.package != package || !name.fit(python) || !accepts(name.version)) continue;
    if (!best || Version(name.version) > Version(best->version)) best = {package, name.version, false, pin};
  }
  return best;
}

WantedWheel cuda_wheel(const catalog::TorchFacts& facts, const std::string& package, const std::string& number,
                       const Version& python) {
  const std::string version = number + std::string(catalog::kTorchLabel);
  return best_pinned(facts, package, python, [&](const std::string& pinned) { return pinned == version; })
      .value_or(WantedWheel{package, version});
}

bool is_fit(const std::string& version, const catalog::Companion& companion) {
  return !version.empty() && python::meets_specifiers(Version(version), companion.needs);
}

/// With two versions on record, nothing tells whose files are there, so both must do.
bool has_fit(const Packages& installed, const catalog::Companion& companion) {
  const auto is_it = [&](const InstalledPackage& package) { return package.name == companion.name; };
  return std::ranges::any_of(installed, is_it) && std::ranges::all_of(installed, [&](const InstalledPackage& package) {
           return !is_it(package) || is_fit(package.version, companion);
         });
}

WantedWheel companion_wheel(const catalog::TorchFacts& facts, const catalog::Companion& companion,
                            const Version& python) {
  auto wheel =
      best_pinned(facts, companion.name, python, [&](const auto& version) { return is_fit(version, companion); });
  if (!wheel) {
    throw Error(Fault::Unsuitable, "torch-companion",
                fmt::format("torch needs {}{}, and the catalogue pins no such wheel for Python {}", companion.name,
                            companion.needs, python.first(2).str()),
                "install that package with pip first, or pin its wheel in a manifest");
  }
  wheel->is_companion = true;
  return *wheel;
}

bool comes(const TorchSwap& swap, std::string_view name) {
  return std::ranges::count(swap.wheels, name, &WantedWheel::package) > 0;
}

/// Notes it as replaced, or else what it has against the wheels that come.
void weigh(const InstalledPackage& package, const Version& python, TorchSwap& swap) {
  if (comes(swap, package.name)) return swap.replaced.push_back(package);
  for (const auto& text : package.requirements) {
    const python::Requirement requirement(text);
    if (std::ranges::any_of(swap.wheels, [&](const auto& wheel) { return rules_out(requirement, wheel, python); }))
      swap.objections.push_back({package.name, package.version, requirement.text()});
  }
}

}  // namespace

Strings TorchSwap::leaving() const {
  Strings names;
  for (const auto& wheel : wheels) names.push_back(wheel.package);
  for (const auto& package : extensions) names.push_back(package.name);
  return names;
}

TorchSwap choose_packages(const catalog::TorchFacts& facts, const catalog::TorchRelease& release, const Version& python,
                          const Packages& installed, const std::optional<Strings>& app_needs, bool has_companions) {
  TorchSwap swap;
  const auto has = [&](std::string_view name) {
    return std::ranges::count(installed, name, &InstalledPackage::name) > 0;
  };
  for (const auto& [package, version] : release.family()) {
    const bool is_needed = package == "torch" || (app_needs ? contains(*app_needs, package) : !has("torch"));
    if (is_needed || has(package)) swap.wheels.push_back(cuda_wheel(facts, package, version, python));
  }
  for (const auto& companion : release.companions) {
    const bool is_needed = companion.only_with.empty() || comes(swap, companion.only_with);
    if (has_companions && is_needed && !has_fit(installed, companion))
      swap.wheels.push_back(companion_wheel(facts, companion, python));
  }
  for (const auto& package : installed) {
    if (!comes(swap, package.name) && is_built_for_another(package, release, swap.wheels[0], python)) {
      swap.extensions.push_back(package);
    } else {
      weigh(package, python, swap);
    }
  }
  return swap;
}

std::vector<Misfit> find_misfits(const catalog::TorchFacts& facts, const std::string& torch,
                                 const Packages& installed) {
  const catalog::TorchRelease* release = facts.find_release(torch);
  if (release == nullptr || release->version == torch) return {};
  std::vector<Misfit> misfits;
  for (const auto& package : installed) {
    if (package.version.empty() || package.name == "torch") continue;
    for (const auto& [name, version] : release->family()) {
      const std::string wanted = version + std::string(catalog::kTorchLabel);
      if (package.name == name && package.version != wanted)
        misfits.push_back({package, fmt::format("{} {}", name, wanted),
                           package.version == version || package.version == version + "+cpu"});
    }
    const auto companion = std::ranges::find(release->companions, package.name, &catalog::Companion::name);
    if (companion != release->companions.end() && !is_fit(package.version, *companion))
      misfits.push_back({package, package.name + companion->needs});
  }
  return misfits;
}

std::optional<TorchSwap> choose_refitting(const catalog::TorchFacts& facts, const std::string& torch,
                                          const Version& python, const Packages& installed, const Strings& app_needs,
                                          bool has_companions) {
  const catalog::TorchRelease* release = facts.find_release(torch);
  if (release == nullptr) return std::nullopt;
  Strings names;
  for (const auto& misfit : find_misfits(facts, torch, installed)) names.push_back(misfit.package.name);
  std::ranges::copy_if(app_needs, std::back_inserter(names), [&](const std::string& name) {
    return std::ranges::count(installed, name, &InstalledPackage::name) == 0;
  });
  TorchSwap swap;
  for (const auto& name : names) {
    if (comes(swap, name)) continue;
    if (const auto version = release->version_of(name)) {
      swap.wheels.push_back(cuda_wheel(facts, name, *version, python));
    } else if (has_companions) {
      swap.wheels.push_back(
          companion_wheel(facts, *std::ranges::find(release->companions, name, &catalog::Companion::name), python));
    }
  }
  if (swap.wheels.empty()) return std::nullopt;
  for (const auto& package : installed) weigh(package, python, swap);
  return swap;
}

}  // namespace zludapack::torch
