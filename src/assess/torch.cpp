// Which torch an app gets, and what is wrong with the one that it has and with the packages that depend on it.
#include <fmt/format.h>

#include "assess/backend.hpp"
#include "catalog/hook_data.hpp"

namespace zludapack::assess {
namespace {

/// Why this torch must not be set aside, if it is not the environment's alone.
std::optional<Error> swap_problem(const python::Torch& torch) {
  if (torch.from_conda())
    return Error(Fault::Unsuitable, "torch-conda", "torch is conda's own, and conda would not know of a change", {});
  if (torch.place == python::TorchPlace::Own) return std::nullopt;
  return Error(Fault::Unsuitable, "torch-shared",
               fmt::format("torch is in {}, where other apps may use it too", torch.real_folder.display()),
               torch.place == python::TorchPlace::Linked ? "replace the link with a copy of what it points to" : Fix());
}

Fix way_by_pip(const Case& c, const catalog::TorchRelease& release) {
  const std::string extra = release.parts.empty() ? "" : fmt::format("[device-{}]", c.gfx());
  Strings requirements{fmt::format("torch{}=={}{}", extra, release.version, release.label)};
  for (const auto& [name, version] :
       {std::pair("torchvision", release.torchvision), {"torchaudio", release.torchaudio}}) {
    if (std::ranges::count(c.seen.packages, name, &torch::InstalledPackage::name) > 0)
      requirements.push_back(
          fmt::format("{}{}=={}{}", name, name == std::string("torchvision") ? extra : "", version, release.label));
  }
  // The older torches do not declare that they cannot use numpy 2.
  const auto numpy = std::ranges::find(release.companions, "numpy", &catalog::Companion::name);
  if (numpy != release.companions.end() && !numpy->needs.empty()) requirements.push_back("numpy" + numpy->needs);
  return c.seen.torch_tool.replace_torch(c.seen.torch, requirements, c.torches().index);
}

void check_hidden_packages(Case& c, const std::string& torch, const std::vector<torch::InstalledPackage>& packages) {
  const catalog::PackageRules rules = catalog::package_rules(c.backend->name());
  const bool hides = (c.is_asked || c.seen.installed || c.seen.zluda) && !c.has_origin(observe::Origin::Script) &&
                     c.plan.choices.hook &&
                     catalog::chosen_for("packages", c.plan.choices.adapt + "," +
                                                         c.machine.variable("ZLUDAPACK_ADAPT").value_or("")) != false;
  for (const auto& package : packages) {
    const auto rule = std::ranges::find_if(rules.hidden, [&](const catalog::HidingRule& each) {
      return each.package == package.name && each.holds(Version(package.version), Version(torch));
    });
    if (contains(c.plan.choices.unhidden, package.name)) continue;
    const std::string name = trim(package.name + " " + package.version);
    if (rule != rules.hidden.end()) {
      const std::string what = contains(rule->module, '.') ? fmt::format("{} of {}", rule->module, name) : name;
      if (hides) {
        c.inform("package-hidden", fmt::format("{} is hidden from the app, since {}", what, rule->why));
      } else {
        c.warn("package-not-hidden", fmt::format("the app may fail on {}, since {}", what, rule->why),
               c.install({.hook = true, .adapt = "+packages"}, "to hide it, run"));
      }
    } else if (contains(rules.off_the_card, package.name)) {
      c.inform("package-off-card", fmt::format("{} will not use the card, since it runs only on NVIDIA's", name),
               "where the app offers it, choose the CPU or another method for that work");
    }
  }
}

}  // namespace

torch::TorchChoice torch_for(const Case& c, const std::string& wanted,
                             const std::optional<python::TorchBuild>& installed) {
  const auto& app = c.seen.app;
  const auto& card = c.plan.card;
  // A runtime's maker chose its torch.
  if (c.seen.is_shipped && installed && c.torches().has_kind_of(*installed) && wanted == kAuto) return {};
  torch::TorchQuestion question{wanted,
                                installed,
                                c.env.python_version,
                                card ? card->model.value().newest_torch : Version(),
                                app ? app->least_torch() : Version(),
                                app ? app->profile.torch : Version(),
                                card ? card->model.value().best_torch : Version()};
  if (app) question.app = app->name();
  if (card) question.card = "the " + card->label();
  if (const auto& requirements = c.seen.requirements) {
    // What the user has overruled stays so, until the app's files change.
    const resolve::Lock* lock = requirements->current();
    if (lock == nullptr || !lock->overrules_app || wanted != kAuto) question.demands = requirements->demands;
    // It is no demand, since the code may ask first whether torch has that name.
    if (question.card_prefers < requirements->torch_of_code) question.card_prefers = {};
  }
  // The card's limits are those of a torch that has to be translated for it.
  if (!c.torches().is_limited_by_card) question.card_newest = question.card_prefers = {};
  if (app && card && wanted == kAuto) {
    if (auto problem = apps::old_torch_problem(*app, question.card_newest, question.card))
      return {.problem = std::move(problem)};
  }
  return torch::choose_torch(c.torches(), question);
}

torch::TorchChoice advised_torch(const Case& c) { return torch_for(c, std::string(kAuto), c.present_torch()); }

torch::SwapQuestion swap_question(const Case& c) {
  return {c.torches(), c.env.python_version, c.seen.packages, c.gfx()};
}

Fix leave_torch_alone(const python::Environment& env) {
  return to_install(env.root, {.mode = Mode::Preload}, "leave torch's files alone with");
}

Fix way_to_fitting_torch(const Case& c) {
  if (c.env.for_linux) {
    return to_run({"python", "-m", "pip", "install",
                   fmt::format("torch=={}{}", c.catalog.torch.releases.back().version, catalog::kTorchLabel),
                   "--index-url", c.catalog.torch.index},
                  "on Windows, make a venv and run");
  }
  const auto& torch = c.seen.torch;
  torch::TorchChoice choice = advised_torch(c);
  // conda's own can be for CUDA 11.8, and is still not PyTorch's.
  if (!choice.problem && choice.release == nullptr && torch)
    choice = torch_for(c, std::string(kAuto), python::TorchBuild{torch->build.version});
  if (choice.problem || choice.release == nullptr) return choice.problem ? choice.problem->fix() : Fix();
  const std::string& version = choice.release->version;
  if (torch && swap_problem(*torch)) {
    const bool needs_repair = c.seen.installed && c.seen.installed->choices.mode == Mode::Replace;
    return way_by_pip(c, *choice.release).then(needs_repair ? c.repair() : Fix());
  }
  // `auto` would leave a torch alone that runs on another backend.
  const InstallRequest freely{.torch = std::string(kAuto), .gfx = c.request.gfx};
  const bool must_name = open_case(&freely, c.seen, c.catalog).backend != c.backend;
  const Fix way = c.install({.torch = must_name ? version : std::string(kAuto), .gfx = c.request.gfx},
                            fmt::format("to {} {}{} (a large download; can be undone), run",
                                        torch ? "change it to" : "put in torch", version, choice.release->label));
  return must_name ? way.or_else(ways_to_other_backends(c)) : way;
}

Fix way_to_other_torch(const Case& c) {
  if (!c.seen.torch || c.seen.is_shipped) return {};
  const Version present = Version(c.seen.torch->build.version).first(2);
  const Version best = c.plan.card ? c.plan.card->model.value().best_torch : Version();
  const catalog::TorchRelease* found = nullptr;
  // The card's best, or else the nearest series below, or else the one above.
  for (const auto& release : c.torches().releases) {
    const Version version(release.version);
    const torch::TorchChoice choice = torch_for(c, release.version, std::nullopt);
    if (version.first(2) == present || choice.problem || !choice.warning.empty()) continue;
    if (found == nullptr || (version < present && Version(found->version) != best)) found = &release;
  }
  if (found == nullptr) return {};
  return c.install({.torch = found->version}, "to try another torch, run")
      .on_button("Try it with PyTorch " + found->version);
}

Fix way_to_newer_torch(const Case& c) {
  const Version present(c.seen.torch.value().build.version);
  for (const auto& release : c.torches().releases) {
    if (Version(release.version) > present &&
        torch_for(c, std::string(kAuto), python::TorchBuild{release.version}).release == &release)
      return way_by_pip(c, release);
  }
  return {};
}

void choose_torch_swap(Case& c) {
  if (!c.request.torch || c.env.for_linux) return;
  const observe::Observation& seen = c.seen;
  auto& swap = c.plan.torch_swap;
  c.is_torch_refused = true;
  const torch::TorchChoice choice = torch_for(c, *c.request.torch, c.present_torch());
  if (choice.problem) {
    Fix fix = (c.request.torch == kAuto ? ways_to_other_backends(c, choice.needs_newer) : Fix())
                  .or_else(choice.problem->fix());
    if (choice.nearest != nullptr) {
      InstallRequest anyway = c.request;
      anyway.torch = choice.nearest->version;
      fix = fix.or_else(c.again(anyway, "to see whether it starts on that one all the same, run")
                            .on_button("Try it with PyTorch " + *anyway.torch));
    }
    throw(choice.needs_newer ? with_limits_of_other_backends(c, *choice.problem) : *choice.problem).with_fix(fix);
  }
  if (!choice.warning.empty()) c.warn("torch-untried", choice.warning);
  const auto sharing = seen.torch ? swap_problem(*seen.torch) : std::nullopt;
  const catalog::TorchRelease* release =
      choice.release != nullptr || !seen.torch ? choice.release : c.torches().find_release(seen.torch->build.version);
  const auto needs = release != nullptr && resolves_packages(c) ? choose_requirements(c, *release) : std::nullopt;
  torch::SwapQuestion question = swap_question(c);
  question.app_needs = needs;
  // Elsewhere, uv installs nothing.
  question.has_companions = !needs || !c.machine.is_windows;
  if (choice.release != nullptr) {
    if (sharing) throw sharing->with_fix(sharing->fix().or_else(way_by_pip(c, *choice.release)));
    if (!needs && seen.app && (seen.app->has_profile || c.env.is_made_by_us)) question.app_needs = seen.app->packages;
    swap = torch::choose_packages(question, *choice.release);
  } else if (seen.torch && !sharing && !seen.is_shipped) {
    swap = torch::choose_refitting(question, seen.torch->build.version);
  }
  if (swap && !question.has_companions) swap->objections.clear();
  c.is_torch_refused = false;

  auto& kept = c.plan.choices.kept_packages = {};
  for (const auto& package : seen.packages) kept[package.name] = package.version;
  for (const auto& wheel : swap.value_or(torch::TorchSwap()).wheels) kept[wheel.package] = wheel.version;
  std::erase_if(kept, [](const auto& entry) { return !components::is_keepable(entry.first, entry.second); });
}

void check_downloads(Case& c) {
  if (c.seen.unpinned.empty() || c.request.allows_unpinned) return;
  c.refuse({Fault::Usage, "unpinned",
            fmt::format("no hash is published for {}, so only HTTPS would vouch for {}", join_some(c.seen.unpinned),
                        c.seen.unpinned.size() == 1 ? "it" : "them"),
            to_pass("to accept that, as pip does, add", {"--allow-unpinned"})});
}

void check_torch_limits(Case& c) {
  // A torch that was asked for has been held against them as it was chosen.
  if (c.request.torch || c.env.for_linux) return;
  if (const torch::TorchChoice choice = advised_torch(c); choice.problem) {
    return c.error(choice.problem->code(), choice.problem->what(),
                   ways_to_other_backends(c, choice.needs_newer).or_else(choice.problem->fix()));
  }
  const auto& torch = c.seen.torch;
  if (!torch || !c.torches().has_kind_of(torch->build)) return;
  const Version version(torch->build.version);
  const Version newest =
      c.plan.card && c.torches().is_limited_by_card ? c.plan.card->model.value().newest_torch : Version();
  if (version.first(newest.size()) > newest) {
    c.error("torch-too-new",
            fmt::format("the {} runs no torch newer than {}, and this is {}", c.plan.card->label(), newest.str(),
                        torch->build.version),
            c.seen.is_shipped ? (c.seen.payload.app ? to_change_variant(c.env.root) : Fix())
                                    .or_else("ask the app's maker for a version that runs on this card")
                              : way_to_fitting_torch(c));
  } else if (const auto& app = c.seen.app; app && version < app->least_torch() && !c.seen.is_shipped) {
    c.error("torch-too-old",
            fmt::format("{} needs torch {} or later, and this is {}", trim(app->name() + " " + app->version.str()),
                        app->least_torch().str(), torch->build.version),
            way_to_fitting_torch(c));
  }
}

void check_packages(Case& c) {
  const observe::Observation& seen = c.seen;
  for (const auto& [package, version, requirement] : c.plan.torch_swap.value_or(torch::TorchSwap()).objections) {
    c.warn("package-objects", fmt::format("{} {} asks for {}, and may not work", package, version, requirement),
           "if it fails, look for an older version of it");
  }
  if (const auto& lock = c.plan.packages) {
    std::vector<torch::InstalledPackage> coming;
    for (const auto& package : lock->packages) coming.push_back({package.name, package.version});
    return check_hidden_packages(c, lock->torch, coming);
  }
  // Another torch brings other packages.
  if (c.plan.torch_swap || !seen.torch || !c.torches().has_kind_of(seen.torch->build)) return;
  const python::TorchBuild& torch = seen.torch->build;
  if (seen.inspection && !seen.inspection->lost_files.empty()) {
    Strings names;
    for (const auto& file : seen.inspection->lost_files) names.push_back(short_name(seen, c.env.root / file.path));
    const bool may_be_cached = seen.installed && seen.torch->installer == "zludapack";
    c.error("torch-incomplete", "torch has lost " + join_some(names),
            (may_be_cached ? c.repair() : Fix())
                .or_else(seen.torch_tool.reinstall_torch(torch, "", c.gfx()).then(c.install())));
  }
  const bool can_swap = !seen.wheel_tool && !swap_problem(*seen.torch) && !seen.is_shipped;
  for (const auto& [package, wanted, only_lacks_cuda] :
       torch::find_misfits(c.torches(), torch.version, seen.packages)) {
    const Fix fix = can_swap             ? c.install({.torch = std::string(kAuto)})
                    : c.seen.payload.app ? Fix("ask the app's maker for a version with " + wanted)
                                         : Fix("install " + wanted + " with pip");
    if (only_lacks_cuda) {
      c.warn("package-unfit", fmt::format("{} {} is built for the CPU only", package.name, package.version), fix);
    } else {
      c.error("package-unfit",
              fmt::format("{} {} does not fit torch {}, which needs {}", package.name, package.version, torch.version,
                          wanted),
              fix);
    }
  }
  check_hidden_packages(c, torch.version, seen.packages);
}

std::optional<Error> sharing_problem(const python::Environment& env, const python::Torch& torch) {
  const auto shared = [&](std::string_view how, std::string_view others) {
    return Error(
        Fault::Unsuitable, "torch-shared",
        fmt::format("torch {} {}, so patching it would also change {}", how, torch.real_folder.display(), others),
        leave_torch_alone(env));
  };
  switch (torch.place) {
    case python::TorchPlace::Linked:
      return shared("is linked to", "every app that shares that folder");
    case python::TorchPlace::BasePython:
      return shared("belongs to the base Python, in", "that Python and every venv that uses its packages");
    case python::TorchPlace::UserSite:
      return shared("is in your user site,", "every Python of this version that you run");
    case python::TorchPlace::Own:
      break;
  }
  return std::nullopt;
}

}  // namespace zludapack::assess
