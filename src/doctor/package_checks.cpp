#include "doctor/package_checks.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "catalog/adapt.hpp"
#include "catalog/package_rules.hpp"
#include "python/advice.hpp"
#include "torch/swap.hpp"

namespace zludapack {
namespace {

/// Its DLLs are looked after where they are loaded, and a shipped app has a list of its own.
std::optional<Finding> find_lost_modules(const Patient& patient) {
  if (!patient.torch.record || patient.is_shipped) return std::nullopt;
  const Path site = patient.torch.folder.parent();
  Strings lost;
  for (const auto& row : patient.torch.record->rows()) {
    const bool is_module = row.path.ends_with(".py") || row.path.ends_with(".pyd");
    if (!is_module || !row.path.starts_with("torch/") || row.path.starts_with("torch/testing/_internal/")) continue;
    if (!is_file(site / row.path) && !is_file(locate(site, row.path))) lost.push_back(Path(row.path).display());
  }
  if (lost.empty()) return std::nullopt;
  return Finding{"torch-incomplete", Severity::Error, "torch has lost " + join_some(lost),
                 reinstall_torch(patient.env, patient.torch.build).then(own_command(patient.env, "install"))};
}

}  // namespace

Findings check_packages(const Patient& patient, const Catalog& catalog) {
  const std::string& torch = patient.torch.build.version;
  const std::vector<InstalledPackage> packages = read_packages(patient.env);
  Findings findings;
  if (const auto loss = find_lost_modules(patient)) findings.push_back(*loss);
  for (const auto& [package, wanted, only_lacks_cuda] : find_misfits(catalog.torch, torch, packages)) {
    const bool can_mend = patient.origin != Origin::Wheel && !swap_problem(patient.torch) && !patient.is_shipped;
    findings.push_back({"package-unfit", only_lacks_cuda ? Severity::Warning : Severity::Error,
                        only_lacks_cuda ? fmt::format("{} {} is built for the CPU only", package.name, package.version)
                                        : fmt::format("{} {} does not fit torch {}, which needs {}", package.name,
                                                      package.version, torch, wanted),
                        can_mend ? own_command(patient.env, "install", {"--torch", "auto"})
                                 : Remedy("install " + wanted + " with pip")});
  }

  const PackageRules rules = package_rules();
  const bool hides = patient.origin != Origin::Script && patient.choices.hook &&
                     is_adapted("packages", patient.choices.adapt + "," + variable("ZLUDAPACK_ADAPT").value_or(""));
  for (const auto& package : packages) {
    const auto rule = std::ranges::find_if(rules.hidden, [&](const HidingRule& each) {
      return each.package == package.name && each.holds(Version(package.version), Version(torch));
    });
    const std::string name = trim(package.name + " " + package.version);
    if (rule != rules.hidden.end()) {
      const std::string what = contains(rule->module, '.') ? fmt::format("{} of {}", rule->module, name) : name;
      findings.push_back(
          hides ? Finding{"package-hidden", Severity::Info,
                          fmt::format("{} is hidden from the app, since {}", what, rule->why)}
                : Finding{"package-not-hidden", Severity::Warning,
                          fmt::format("the app may fail on {}, since {}", what, rule->why),
                          own_command(patient.env, "install", {"--hook", "--adapt=+packages"}, "to hide it, run")});
    } else if (contains(rules.off_the_card, package.name)) {
      findings.push_back({"package-off-card", Severity::Info,
                          fmt::format("{} will not use the card, since it needs more of CUDA than ZLUDA has", name),
                          "where the app offers it, choose the CPU or another method for that work"});
    }
  }
  return findings;
}

}  // namespace zludapack
