// Which Python an app runs with, and what is wrong with it.
#include <fmt/format.h>

#include <ranges>

#include "assess/case.hpp"
#include "python/app_python.hpp"
#include "python/requirement.hpp"

namespace zludapack::assess {
namespace {

/// Newest first.
std::vector<const catalog::PythonPin*> standalone_pythons(const catalog::Catalog& catalog) {
  std::vector<const catalog::PythonPin*> pins;
  for (const auto& pin : catalog.pythons) {
    if (pin.is_standalone) pins.push_back(&pin);
  }
  std::ranges::sort(pins, std::greater(), [](const catalog::PythonPin* pin) { return Version(pin->version); });
  return pins;
}

Strings series_of(const std::vector<const catalog::PythonPin*>& pins) {
  Strings series;
  for (const catalog::PythonPin* pin : pins) {
    const std::string name = Version(pin->version).first(2).str();
    if (!contains(series, name)) series.insert(series.begin(), name);
  }
  return series;
}

bool is_named(const Version& python, const std::string& name) {
  return python.first(Version(name).size()) == Version(name);
}

const catalog::PythonPin& python_for(const observe::AppFolder& folder, const std::string& request,
                                     const catalog::Catalog& catalog) {
  const apps::App& app = folder.app.value();
  const auto pins = standalone_pythons(catalog);
  if (request != kAuto) {
    const auto named = std::ranges::find_if(
        pins, [&](const catalog::PythonPin* pin) { return is_named(Version(pin->version), request); });
    if (named != pins.end()) return **named;
    throw usage_error("the catalogue has no standalone Python " + request,
                      "give one of " + join(series_of(pins), ", "));
  }
  const Strings specifiers =
      app.profile.python.empty() ? folder.python_specifiers : Strings{"==" + app.profile.python.str() + ".*"};
  // The oldest that will do, since an app that says "3.9 or later" was not tried on the latest.
  for (const catalog::PythonPin* pin : std::views::reverse(pins)) {
    const auto is_met = [&](const std::string& specifier) {
      return python::PackageVersion::parse(pin->version).value().meets(specifier) == true;
    };
    if (!specifiers.empty() && std::ranges::all_of(specifiers, is_met))
      return python_for(folder, Version(pin->version).first(2).str(), catalog);
  }
  throw PythonUnknown(app.name(), series_of(pins));
}

python::Environment plan_venv(const observe::AppFolder& folder, const std::string& request,
                              const catalog::Catalog& catalog) {
  const catalog::PythonPin& python = python_for(folder, request, catalog);
  const Path& code = folder.app.value().folder;
  if (!folder.free_venv) {
    throw Error(Fault::Unsuitable, "venv-taken",
                fmt::format("{} has folders named {} and {} already", code.display(), python::kOwnVenvNames[0],
                            python::kOwnVenvNames[1]),
                "give one of them another name, and try again");
  }
  return {.root = *folder.free_venv,
          .layout = python::Layout::Venv,
          .python = *folder.free_venv / "Scripts/python.exe",
          .python_version = Version(python.version),
          .base = folder.own_pythons / python.version,
          .is_made_by_us = true,
          .is_planned = true,
          .app_folder = code};
}

/// Whether no torch fits the environment's Python, and one would fit the usual one.
bool needs_other_python(const InstallRequest& request, const observe::AppFolder& folder,
                        const catalog::Catalog& catalog) {
  observe::Observation seen{.env = folder.env.value(), .app = folder.app, .machine = folder.machine};
  if (folder.torch) seen.torch = python::Torch{*folder.torch};
  // As if nothing were open, so that the first backend gets the Python that it needs.
  InstallRequest settled = request;
  settled.is_auto = false;
  settled.sdk.reset();
  settled.rocblas_auto = false;
  const Case c = open_case(&settled, seen, catalog);
  if (!torch_for(c, request.torch.value(), folder.torch).problem) return false;
  seen.env.python_version = Version(python_for(folder, catalog::Profile().python.str(), catalog).version);
  return !torch_for(c, *request.torch, std::nullopt).problem;
}

}  // namespace

PythonUnknown::PythonUnknown(const std::string& app, const Strings& versions)
    : Error(Fault::Unsuitable, "python-unknown",
            fmt::format("{} has no Python, and does not name one of {}", app, join(versions, ", ")),
            to_pass("look in its README, and name the version, as in", {"--python", catalog::Profile().python.str()})),
      choices(std::make_shared<Strings>(versions)) {}

python::Environment choose_environment(const InstallRequest& request, const observe::AppFolder& folder,
                                       const catalog::Catalog& catalog) {
  const auto& app = folder.app;
  if (!folder.env) {
    const Error& lack = folder.lack_of_python.value();
    if (!app) throw Error(lack);
    if (request.python && !app->brings_zluda()) return plan_venv(folder, *request.python, catalog);
    const Fix ours = to_install(app->folder, {.is_auto = true}, "to give it one, run");
    throw lack.with_fix(
        (folder.machine.is_windows && !app->brings_zluda() ? ours : Fix()).or_else(apps::first_run_fix(*app)));
  }
  const python::Environment& env = *folder.env;
  if (!request.python || (request.python != kAuto && is_named(env.python_version, *request.python))) return env;
  if (request.python == kAuto) {
    // On Linux, a venv for Linux is the user's working one.
    const bool is_of_no_use = !folder.can_run && folder.machine.is_windows;
    if (!app || env.is_made_by_us || folder.has_state ||
        (!is_of_no_use && (env.for_linux || !needs_other_python(request, folder, catalog))))
      return env;
  } else if (!app || env.is_made_by_us) {
    throw Error(
        Fault::Unsuitable, "python-present",
        fmt::format("{} has Python {}, and not {}", env.root.display(), env.python_version.str(), *request.python),
        app ? "to get another, give that folder another name first" : "name the folder of your app's code");
  }
  return plan_venv(folder, *request.python, catalog);
}

void check_python(Case& c) {
  const observe::Observation& seen = c.seen;
  // A venv only borrows its Python, which may have been uninstalled or left on another PC.
  if (seen.is_base_missing && !(c.request.python && (seen.lacking_python != nullptr || c.env.is_planned))) {
    c.error("base-python-missing",
            fmt::format("this venv was made from the Python in {}, which is gone", c.env.base.value().display()),
            seen.lacking_python != nullptr
                ? c.install({.python = std::string(kAuto)}, "to get it again, run")
                : to_get(fmt::format("install Python {} into that folder", c.env.python_version.first(2).str()),
                         "https://www.python.org/downloads/windows/")
                      .or_else("have your app make its venv again"));
  }
  if (seen.is_unfinished && !c.request.python)
    c.error("requirements-missing", "the app's packages are not all installed yet",
            c.install({.is_auto = true}, c.machine.is_windows ? "to go on, run" : "on its Windows PC, run"));
}

}  // namespace zludapack::assess
