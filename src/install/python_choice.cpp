#include "install/python_choice.hpp"

#include <fmt/format.h>

#include <ranges>

#include "apps/app.hpp"
#include "base/files.hpp"
#include "base/system.hpp"
#include "install/card.hpp"
#include "install/own_python.hpp"
#include "python/app_python.hpp"
#include "python/package_version.hpp"
#include "torch/choice.hpp"

namespace zludapack {
namespace {

/// Newest first.
std::vector<const PythonPin*> standalone_pythons(const Catalog& catalog) {
  std::vector<const PythonPin*> pins;
  for (const auto& pin : catalog.pythons) {
    if (pin.is_standalone) pins.push_back(&pin);
  }
  std::ranges::sort(pins, std::greater(), [](const PythonPin* pin) { return Version(pin->version); });
  return pins;
}

Strings series_of(const std::vector<const PythonPin*>& pins) {
  Strings series;
  for (const PythonPin* pin : pins) {
    const std::string name = Version(pin->version).first(2).str();
    if (!contains(series, name)) series.insert(series.begin(), name);
  }
  return series;
}

bool is_named(const Version& python, const std::string& name) {
  return python.first(Version(name).size()) == Version(name);
}

const PythonPin& python_for(const App& app, const std::string& request, const Catalog& catalog) {
  const auto pins = standalone_pythons(catalog);
  if (request != kAuto) {
    const auto named =
        std::ranges::find_if(pins, [&](const PythonPin* pin) { return is_named(Version(pin->version), request); });
    if (named != pins.end()) return **named;
    throw usage_error("the catalogue has no standalone Python " + request,
                      "give one of " + join(series_of(pins), ", "));
  }
  const Strings specifiers =
      app.profile.python.empty() ? python_specifiers_in(app.folder) : Strings{"==" + app.profile.python.str() + ".*"};
  // The oldest that will do, since an app that says "3.9 or later" was not tried on the latest.
  for (const PythonPin* pin : std::views::reverse(pins)) {
    const auto is_met = [&](const std::string& specifier) {
      return PackageVersion::parse(pin->version).value().meets(specifier) == true;
    };
    if (!specifiers.empty() && std::ranges::all_of(specifiers, is_met))
      return python_for(app, Version(pin->version).first(2).str(), catalog);
  }
  throw PythonUnknown(app.name(), series_of(pins));
}

Environment plan_venv(const App& app, const PythonPin& python) {
  for (const auto name : kOwnVenvNames) {
    const Path root = locate(app.folder, name);
    if (inspect(root).kind != FileKind::Missing) continue;
    return {.root = root,
            .layout = Layout::Venv,
            .python = root / "Scripts/python.exe",
            .python_version = Version(python.version),
            .base = user_python_folder() / python.version,
            .is_made_by_us = true,
            .is_planned = true,
            .app_folder = app.folder};
  }
  throw Error(
      Fault::Unsuitable, "venv-taken",
      fmt::format("{} has folders named {} and {} already", app.folder.display(), kOwnVenvNames[0], kOwnVenvNames[1]),
      "give one of them another name, and try again");
}

/// Whether no torch fits the environment's Python, and one would fit this other.
bool needs_other_python(const Environment& env, const PythonPin& other, const App& app, const InstallRequest& request,
                        const Catalog& catalog) {
  TorchQuestion question{
      .request = request.torch.value(), .python = env.python_version, .app_least = app.least_torch()};
  if (const auto torch = find_torch(env)) question.installed = torch->build;
  if (const auto card = card_to_serve(request, {.machine = {.cards = find_cards(catalog)}}, catalog))
    question.card_newest = card->model.value().newest_torch;
  const auto problem = choose_torch(catalog.torch, question).problem;
  if (!problem || !contains(Strings{"torch-python", "torch-card", "torch-app"}, problem->code())) return false;
  question.python = Version(other.version);
  question.installed.reset();
  return !choose_torch(catalog.torch, question).problem;
}

Environment instead_of(const Environment& env, const InstallRequest& request, const Catalog& catalog) {
  const std::string& wanted = request.python.value();
  if (wanted != kAuto && is_named(env.python_version, wanted)) return env;
  auto app = recognise_app(catalog.profiles, env);
  if (!app && env.app_folder) app = app_to_give_python(catalog.profiles, *env.app_folder);
  if (wanted == kAuto) {
    if (!app || env.is_made_by_us || env.for_linux || is_folder(env.root / kStateFolder)) return env;
    const PythonPin& likeliest = python_for(*app, Profile().python.str(), catalog);
    if (!needs_other_python(env, likeliest, *app, request, catalog)) return env;
  } else if (!app || env.is_made_by_us) {
    throw Error(Fault::Unsuitable, "python-present",
                fmt::format("{} has Python {}, and not {}", env.root.display(), env.python_version.str(), wanted),
                app ? "to get another, give that folder another name first" : "name the folder of your app's code");
  }
  return plan_venv(*app, python_for(*app, wanted, catalog));
}

}  // namespace

PythonUnknown::PythonUnknown(const std::string& app, const Strings& versions)
    : Error(Fault::Unsuitable, "python-unknown",
            fmt::format("{} has no Python, and does not name one of {}", app, join(versions, ", ")),
            to_pass("look in its README, and name the version, as in", {"--python", Profile().python.str()})),
      choices(std::make_shared<Strings>(versions)) {}

Environment choose_environment(const std::optional<Path>& named, const InstallRequest& request,
                               const Catalog& catalog) {
  std::optional<Environment> found;
  try {
    found = find_environment(named);
  } catch (const Error& error) {
    if (!named || error.code() != "no-environment") throw;
    const std::vector<Path> folders = apps_in(absolute(*named));
    if (request.python && folders.size() > 1)
      throw SeveralChoices("app", absolute(*named), folders, "name the folder of the one that you mean");
    auto app = recognise_app(catalog.profiles, *named);
    if (!app && request.python && !folders.empty()) app = app_to_give_python(catalog.profiles, folders[0]);
    if (!app) throw;
    if (request.python && !app->brings_zluda()) return plan_venv(*app, python_for(*app, *request.python, catalog));
    const Remedy ours = to_run({"zludapack", "install", app->folder.display(), "--auto"}, "to give it one, run");
    throw error.with_remedy(windows_system_folder() && !app->brings_zluda() ? ours.or_else(first_run_remedy(*app))
                                                                            : first_run_remedy(*app));
  }
  return request.python ? instead_of(*found, request, catalog) : *found;
}

}  // namespace zludapack
