#include "install/app_choice.hpp"

#include <fmt/format.h>

#include "components/launcher.hpp"
#include "install/problems.hpp"
#include "torch/choice.hpp"

namespace zludapack {
namespace {

TorchChoice answer_torch(const InstallRequest& request, const Observation& seen, const Catalog& catalog,
                         const std::optional<Card>& card) {
  TorchQuestion question{.request = request.torch.value(), .python = seen.env.python_version};
  if (seen.torch) question.installed = seen.torch->build;
  // A runtime's maker chose its torch.
  if (seen.is_shipped && seen.torch_cuda == kTorchCuda && request.torch == kAuto) return {};
  if (card) question.card_newest = card->model.value().newest_torch;
  if (seen.app) question.app_least = seen.app->least_torch();
  if (seen.app) question.app_prefers = seen.app->profile.torch;
  if (seen.app && card && request.torch == kAuto) {
    if (auto problem = old_torch_problem(*seen.app, question.card_newest, "the " + card->label()))
      return {.problem = std::move(problem)};
  }
  return choose_torch(catalog.torch, question);
}

void warn_of_swap(const TorchSwap& swap, Findings& problems) {
  for (const auto& [package, version, requirement] : swap.objections) {
    problems.push_back({"package-objects", Severity::Warning,
                        fmt::format("{} {} asks for {}, and may not work", package, version, requirement),
                        "if it fails, look for an older version of it"});
  }
}

std::map<std::string, std::string> versions_to_keep(const Observation& seen, const std::optional<TorchSwap>& swap) {
  std::map<std::string, std::string> versions;
  for (const auto& package : seen.packages) versions[package.name] = package.version;
  for (const auto& wheel : swap.value_or(TorchSwap()).wheels) versions[wheel.package] = wheel.version;
  std::erase_if(versions, [](const auto& entry) { return !is_keepable(entry.first, entry.second); });
  return versions;
}

/// VENV_DIR can name any folder. The one that holds it and the app is then no place for a launcher.
bool is_far_from_app(const Environment& env) {
  return env.is_venv() && env.app_folder && !env.root.below(*env.app_folder) &&
         env.root.parent() != env.app_folder->parent();
}

bool can_be_launched(const Observation& seen) {
  return seen.app && (!seen.app->script.empty() || seen.app->start_script);
}

std::optional<Error> launcher_problem(const Observation& seen) {
  if (!can_be_launched(seen)) {
    return Error(Fault::Unsuitable, "app-unknown",
                 fmt::format("no app that zludapack knows runs on the Python in {}", seen.env.root.display()),
                 "leave out --launcher, and start your app as usual");
  }
  const Path folder = launcher_folder(*seen.app, seen.env);
  const auto way = way_to_app(seen.env.root, folder);
  if (!way || is_far_from_app(seen.env) || (!seen.recorded_app.empty() && seen.recorded_app != way)) {
    return Error(Fault::Unsuitable, "app-moved",
                 fmt::format("{} is not where it was beside its Python, or is too far from it", seen.app->name()),
                 own_command(seen.env, "uninstall").then("install again"));
  }
  if (!seen.has_users_launcher) return std::nullopt;
  return Error(Fault::Unsuitable, "launcher-taken",
               fmt::format("{} is a file of yours, or has your changes", (folder / kLauncherName).display()),
               "to get a new launcher, give that file another name and run this again");
}

}  // namespace

void choose_app_torch(const InstallRequest& request, const Observation& seen, const Catalog& catalog,
                      Resolution& resolution) {
  if (seen.env.for_linux) return;
  const TorchChoice choice = answer_torch(request, seen, catalog, resolution.card);
  if (choice.problem) throw Error(*choice.problem);
  if (!choice.warning.empty()) resolution.tree_problems.push_back({"torch-untried", Severity::Warning, choice.warning});
  if (choice.release != nullptr) {
    if (const auto problem = seen.torch ? swap_problem(*seen.torch) : std::nullopt)
      throw problem->with_remedy(problem->remedy().or_else(seen.way_to_fitting_torch));
    resolution.torch_swap = choose_packages(catalog.torch, *choice.release, seen.env.python_version, seen.packages,
                                            seen.app && (!seen.app->script.empty() || seen.env.is_made_by_us)
                                                ? std::optional(seen.app->packages)
                                                : std::nullopt);
  } else if (seen.torch && !swap_problem(*seen.torch) && !seen.is_shipped) {
    resolution.torch_swap =
        choose_mending(catalog.torch, seen.torch->build.version, seen.env.python_version, seen.packages);
  }
  if (resolution.torch_swap) warn_of_swap(*resolution.torch_swap, resolution.tree_problems);
  resolution.choices.kept_packages = versions_to_keep(seen, resolution.torch_swap);
}

void choose_launcher(const InstallRequest& request, const Observation& seen, Resolution& resolution) {
  if (request.launcher == Launcher::None && !seen.has_launcher) return;
  if (request.launcher != Launcher::Required && (!can_be_launched(seen) || is_far_from_app(seen.env))) return;
  if (const auto problem = launcher_problem(seen)) {
    if (request.launcher == Launcher::None) return;
    Finding finding = Finding::of(*problem);
    if (request.launcher == Launcher::IfKnown) {
      finding.severity = Severity::Warning;
      finding.refusal.reset();
    }
    return resolution.tree_problems.push_back(finding);
  }
  const App& app = seen.app.value();
  resolution.launcher = {way_to_app(seen.env.root, launcher_folder(app, seen.env)).value(),
                         launcher_text(app, seen.env)};
}

Findings warnings_about(const App& app, bool has_launcher) {
  const Remedy use_launcher = fmt::format("start it with {}", kLauncherName);
  Findings findings;
  if (app.uv_script) {
    findings.push_back({"uv-run", Severity::Warning,
                        fmt::format("{} starts {} through uv run, which puts the old torch back each time",
                                    app.uv_script->name(), app.name()),
                        has_launcher ? use_launcher : "add the line \"set UV_NO_SYNC=1\" at the top of that file"});
  }
  for (const auto& [flag, script] : app.off_card_flags) {
    const Remedy by_hand = "take that flag out of the file";
    findings.push_back({"off-card-flag", Severity::Warning,
                        fmt::format("{} has {}, which keeps {} off the card", script.name(), flag, app.name()),
                        has_launcher ? use_launcher.or_else(by_hand) : by_hand});
  }
  return findings;
}

}  // namespace zludapack
