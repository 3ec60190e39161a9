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
  if (names_this_torch && has_text(package.version, release.label)) return false;
  return release.is_extension(package.name) ||
         (uses_torch && (has_text(package.version, "+cu") || has_text(package.version, "+rocm")));
}

/// The pin of the newest version that passes the test and is for this Python.
template <typename Test>
std::optional<WantedWheel> best_pinned(const catalog::TorchFacts& facts, const std::string& package,
                                       const Version& python, const Test& accepts) {
  std::optional<WantedWheel> best;
  for (const auto& pin : facts.pins) {
    const auto name = python::WheelName::parse(pin.name);
    if (!name || name->package != package || !name->fit(python) || !accepts(name->version)) continue;
    if (!best || Version(name->version) > Version(best->version)) best = {package, name->version, false, pin};
  }
  return best;
}

WantedWheel wheel_of(const SwapQuestion& question, const std::string& package, const std::string& version) {
  return best_pinned(question.facts, package, question.python, [&](const std::string& each) { return each == version; })
      .value_or(WantedWheel{package, version});
}

WantedWheel wheel_of(const SwapQuestion& question, const catalog::TorchPart& part) {
  WantedWheel wheel = wheel_of(question, part.name, part.version);
  wheel.is_source = part.is_source;
  wheel.is_part = true;
  return wheel;
}

bool has(const Packages& installed, std::string_view name) {
  return std::ranges::count(installed, name, &InstalledPackage::name) > 0;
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

TorchSwap choose_packages(const SwapQuestion& question, const catalog::TorchRelease& release) {
  const auto& [facts, python, installed, gfx, app_needs, has_companions] = question;
  TorchSwap swap;
  for (const auto& [package, version] : release.family()) {
    const bool is_needed = package == "torch" || (app_needs ? contains(*app_needs, package) : !has(installed, "torch"));
    if (is_needed || has(installed, package))
      swap.wheels.push_back(wheel_of(question, package, version + release.label));
  }
  for (const auto& part : release.parts_for(gfx)) {
    if (part.only_with.empty() || comes(swap, part.only_with)) swap.wheels.push_back(wheel_of(question, part));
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
      const std::string wanted = version + release->label;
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

std::vector<WantedWheel> lacking_parts(const SwapQuestion& question, const std::string& torch) {
  const catalog::TorchRelease* release = question.facts.find_release(torch);
  std::vector<WantedWheel> lacking;
  for (const auto& part : release != nullptr ? release->parts_for(question.gfx) : std::vector<catalog::TorchPart>()) {
    const bool is_needed = part.only_with.empty() || has(question.installed, part.only_with) ||
                           contains(question.app_needs.value_or(Strings()), part.only_with);
    // One with a version of its own may be of any.
    const bool must_match = !part.only_with.empty() || release->label.ends_with(part.version);
    const auto is_it = [&](const InstalledPackage& each) {
      return each.name == part.name && (!must_match || each.version == part.version);
    };
    if (is_needed && std::ranges::none_of(question.installed, is_it)) lacking.push_back(wheel_of(question, part));
  }
  return lacking;
}

std::optional<TorchSwap> choose_refitting(const SwapQuestion& question, const std::string& torch) {
  const catalog::TorchRelease* release = question.facts.find_release(torch);
  if (release == nullptr) return std::nullopt;
  Strings names;
  for (const auto& misfit : find_misfits(question.facts, torch, question.installed))
    names.push_back(misfit.package.name);
  std::ranges::copy_if(question.app_needs.value_or(Strings()), std::back_inserter(names),
                       [&](const std::string& name) { return !has(question.installed, name); });
  TorchSwap swap;
  for (const auto& name : names) {
    if (comes(swap, name)) continue;
    if (const auto version = release->version_of(name)) {
      swap.wheels.push_back(wheel_of(question, name, *version + release->label));
    } else if (question.has_companions) {
      const auto companion = std::ranges::find(release->companions, name, &catalog::Companion::name);
      swap.wheels.push_back(companion_wheel(question.facts, *companion, question.python));
    }
  }
  std::ranges::move(lacking_parts(question, torch), std::back_inserter(swap.wheels));
  if (swap.wheels.empty()) return std::nullopt;
  for (const auto& package : question.installed) weigh(package, question.python, swap);
  return swap;
}

}  // namespace zludapack::torch
