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
  if (seen.app && card && request.torch == kAuto) {
    if (auto problem = old_torch_problem(*seen.app, question.card_newest, "the " + card->label()))
      return {.problem = std::move(problem)};
  }
  return choose_torch(catalog.torch, question);
}

void warn_of_swap(const TorchSwap& swap, const Observation& seen, Findings& problems) {
  for (const auto& [package, version, requirement] : swap.objections) {
    problems.push_back({"package-objects", Severity::Warning,
                        fmt::format("{} {} asks for {}, and may not work", package, version, requirement),
                        "if it fails, look for an older version of it"});
  }
  if (!seen.app) return;
  for (const auto& package : seen.app->profile.packages) {
    if (contains(swap.leaving(), package)) continue;
    problems.push_back({"package-missing", Severity::Warning,
                        fmt::format("{} needs {}, which is not installed", seen.app->name(), package),
                        "finish the app's own setup, and then run this again"});
  }
}

std::map<std::string, std::string> versions_to_keep(const Observation& seen, const std::optional<TorchSwap>& swap) {
  std::map<std::string, std::string> versions;
  for (const auto& package : seen.packages) versions[package.name] = package.version;
  for (const auto& wheel : swap.value_or(TorchSwap()).wheels) versions[wheel.package] = wheel.version;
  std::erase_if(versions, [](const auto& entry) { return !is_keepable(entry.first, entry.second); });
  return versions;
}

std::optional<Error> launcher_problem(const Observation& seen) {
  if (!seen.app) {
    return Error(Fault::Unsuitable, "app-unknown",
                 fmt::format("no app that zludapack knows runs on the Python in {}", seen.env.root.display()),
                 "leave out --launcher, and start your app as usual");
  }
  const Path folder = launcher_folder(*seen.app, seen.env);
  const auto way = way_to_app(seen.env.root, folder);
  if (!way || (!seen.recorded_app.empty() && seen.recorded_app != way)) {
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
    resolution.torch_swap = choose_packages(catalog.torch, *choice.release, seen.env.python_version, seen.packages);
    warn_of_swap(*resolution.torch_swap, seen, resolution.tree_problems);
  }
  resolution.choices.kept_packages = versions_to_keep(seen, resolution.torch_swap);
}

void choose_launcher(const InstallRequest& request, const Observation& seen, Resolution& resolution) {
  if (request.launcher == Launcher::IfKnown && !seen.app) return;
  if (const auto problem = launcher_problem(seen)) {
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

}  // namespace zludapack
