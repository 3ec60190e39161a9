// The packages of an app whose venv is ours: which to install, and what would fail later.
#include <fmt/format.h>

#include "assess/case.hpp"
#include "resolve/failure.hpp"

namespace zludapack::assess {
namespace {

std::optional<Error> unclear_list(const Case& c) {
  const observe::Requirements& seen = c.seen.requirements.value();
  const std::string& app = c.seen.app.value().name();
  if (!seen.choices.empty()) {
    return Error(Fault::Unsuitable, "requirements-unknown",
                 fmt::format("{} has several lists of packages: {}", app, join_some(seen.choices, 12)),
                 to_pass("look in its README, and name one, as in", {"--requirements", seen.choices[0]}));
  }
  if (seen.missing_files.empty()) return std::nullopt;
  return Error(Fault::Unsuitable, "requirements-unknown",
               fmt::format("{} has no {}, which would list its packages", app, join(seen.missing_files, " or ")),
               Fix("write the packages that its README names into a requirements.txt in its folder, one to a line")
                   .or_else(to_pass("name another file with", {"--requirements", "FILE"})));
}

Error with_ways_round(const Case& c, const resolve::Failure& failure) {
  Fix fix = failure.error.code() == "git-missing" ? way_to_program(c, "git") : failure.error.fix();
  if (!failure.package.empty()) {
    InstallRequest request = c.request;
    request.without.push_back(failure.package);
    fix = fix.or_else(c.again(request, "to see whether it starts without that package, run")
                          .on_button("Try it without " + failure.package));
  }
  const bool has_python = std::ranges::any_of(c.catalog.pythons, [&](const catalog::PythonPin& pin) {
    return pin.is_standalone && Version(pin.version).first(2).str() == failure.python;
  });
  if (has_python && c.env.is_planned) {
    InstallRequest request = c.request;
    request.python = failure.python;
    fix = c.again(request, "give it that Python").on_button("Try it with Python " + failure.python).or_else(fix);
  }
  return failure.error.with_fix(fix);
}

void check_programs(Case& c) {
  const auto& lock = c.plan.packages;
  for (const auto& rule : c.catalog.packages.rules) {
    const bool has_it = lock ? std::ranges::count(lock->packages, rule.name, &resolve::LockedPackage::name) > 0
                             : std::ranges::count(c.seen.packages, rule.name, &torch::InstalledPackage::name) > 0;
    if (!has_it || !contains(c.seen.requirements.value().lacking_programs, rule.program) ||
        has_code(c.problems, "program-missing"))
      continue;
    c.warn("program-missing",
           fmt::format("{} uses {} through its package {}, and this PC has none", c.seen.app.value().name(),
                       rule.program, rule.name),
           way_to_program(c, rule.program));
  }
}

}  // namespace

bool resolves_packages(const Case& c) {
  const auto& seen = c.seen.requirements;
  if (!seen || !c.request.torch || !(c.request.python || seen->installed)) return false;
  // A venv that pip has filled from a list that the user chose by hand stays as it is.
  return seen->installed || c.seen.is_unfinished || c.request.requirements || !unclear_list(c);
}

std::optional<Strings> choose_requirements(Case& c, const catalog::TorchRelease& release) {
  const observe::Requirements& seen = c.seen.requirements.value();
  const resolve::Lock* current = seen.current();
  c.plan.overrules_app = c.request.torch != kAuto || (current != nullptr && current->overrules_app);
  if (current != nullptr && current->torch == release.version && !c.seen.is_unfinished) return current->family;
  if (seen.resolved && seen.resolved->torch == release.version) {
    c.plan.packages = seen.resolved;
    return seen.resolved->family.empty() ? std::nullopt : std::optional(seen.resolved->family);
  }
  if (!seen.failure && !seen.lacks_tools) c.plan.torch_to_resolve = &release;
  return std::nullopt;
}

void check_requirements(Case& c) {
  if (!c.seen.requirements) {
    if (!c.request.requirements && c.request.without.empty()) return;
    return c.refuse(
        usage_error(fmt::format("--requirements and --without are for a venv that zludapack makes, and {} is yours",
                                c.env.root.display()),
                    "leave them out, and install the app's packages as its README says"));
  }
  const observe::Requirements& seen = *c.seen.requirements;
  const std::string& app = c.seen.app.value().name();
  check_programs(c);
  if (!resolves_packages(c)) {
    const auto& torch = c.seen.torch;
    const auto is_present = [&](const std::string& release) {
      return Version(torch->build.version) == Version(release);
    };
    const bool has_other_torch = seen.installed && torch && !is_present(seen.installed->torch) &&
                                 std::ranges::none_of(seen.installed->also_fits, is_present);
    if (seen.installed && !c.seen.is_unfinished && (seen.current() == nullptr || has_other_torch)) {
      c.warn("requirements-changed",
             has_other_torch ? fmt::format("the packages of {} were chosen for torch {}", app, seen.installed->torch)
                             : fmt::format("{} has changed or moved since its packages were installed", app),
             c.install({.is_auto = true}, "to bring them up to date, run"));
    }
    return;
  }
  if (const auto problem = unclear_list(c)) return c.refuse(*problem);
  if (c.seen.app->profile.needs_git && c.seen.is_unfinished && contains(seen.lacking_programs, "git") &&
      !c.is_torch_refused)
    c.refuse(with_ways_round(c, {resolve::git_missing(app)}));
  if (seen.failure) {
    const Error error = with_ways_round(c, *seen.failure);
    // An app that runs, and is to keep its torch, can wait for the network.
    const bool can_wait = error.fault() == Fault::Network && !c.seen.is_unfinished && !c.plan.torch_swap;
    return can_wait ? c.warn(error.code(), error.what(), error.fix()) : c.refuse(error);
  }
  if (seen.lacks_tools) {
    c.inform("not-checked",
             fmt::format("the packages of {} were not looked at, so it may need another torch: that takes {}", app,
                         c.machine.is_windows ? "its Python and uv, and a dry run downloads neither" : "uv on PATH"));
  }
  const auto& lock = c.plan.packages;
  if (!lock) return;
  if (lock->family.empty() && lock->unbuilt.empty()) {
    return c.refuse({Fault::Unsuitable, "torch-unused",
                     fmt::format("neither {} nor its packages use PyTorch, so ZLUDA would do nothing for it", app),
                     "install it as its README says, and look there for AMD or DirectML"});
  }
  for (const auto& submodule : seen.empty_submodules) {
    c.warn("submodule-empty", fmt::format("the folder {} is empty, and what {} does with it will fail", submodule, app),
           "if you need that part, get the app with git clone --recursive");
  }
}

}  // namespace zludapack::assess
