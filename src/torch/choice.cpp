#include "torch/swap.hpp"

#include <fmt/format.h>

namespace zludapack::torch {
namespace {

/// Oldest first.
using Releases = std::vector<const catalog::TorchRelease*>;

template <typename Test>
Releases keep(Releases releases, const Test& test) {
  std::erase_if(releases, [&](const catalog::TorchRelease* release) { return !test(*release); });
  return releases;
}

TorchChoice refuse(Code code, const std::string& message, Fix fix) {
  return {.problem = Error(Fault::Unsuitable, code, message, std::move(fix))};
}

bool suits_card(const Version& torch, const TorchQuestion& question) {
  return torch.first(question.card_newest.size()) <= question.card_newest;
}

/// Nothing also for a release that the catalogue skips, since that one does not start.
std::optional<Version> installed_cu118(const Releases& all, const TorchQuestion& question) {
  const auto& build = question.installed;
  if (!build || build->cuda != catalog::kTorchCuda || build->for_linux) return std::nullopt;
  const Version version(build->version);
  const auto is_it = [&](const catalog::TorchRelease* release) { return Version(release->version) == version; };
  if (version < Version(all.back()->version) && std::ranges::none_of(all, is_it)) return std::nullopt;
  return version;
}

Fix other_python(const Releases& releases) {
  std::set<Version> pythons;
  for (const catalog::TorchRelease* release : releases) {
    for (const auto& python : release->pythons) pythons.emplace(python);
  }
  if (pythons.empty()) return "use an NVIDIA card or a newer AMD card for this app";
  return fmt::format("make the environment again with a Python from {} to {}, or get a package of the app that has one",
                     pythons.begin()->str(), pythons.rbegin()->str());
}

TorchChoice refuse_python(const TorchQuestion& question, const std::string& torch, const Releases& releases) {
  return refuse("torch-python",
                question.python.empty() ? "the version of this Python is not known, so no torch can be chosen for it"
                                        : fmt::format("{} has no CUDA {} build for Python {}", torch,
                                                      catalog::kTorchCuda, question.python.first(2).str()),
                other_python(releases));
}

/// The same version, or else the last patch of the closest series.
const catalog::TorchRelease* nearest(const Releases& releases, const Version& wanted) {
  const auto distance = [&](const catalog::TorchRelease* release) {
    const Version version(release->version);
    const auto series = [](const Version& of) { return (int64_t{of[0]} * 1000) + of[1]; };
    return version == wanted ? -1 : std::abs(series(version) - series(wanted));
  };
  return *std::ranges::min_element(releases.rbegin(), releases.rend(), {}, distance);
}

TorchChoice choose_freely(const Releases& all, const TorchQuestion& question) {
  const auto& installed = question.installed;
  if (installed && installed->is_rocm()) {
    return refuse("torch-rocm",
                  fmt::format("torch {} is built for ROCm, and runs on AMD's cards without ZLUDA", installed->version),
                  to_pass("to replace it all the same, name a version, as in", {"--torch", all.back()->version}));
  }
  const auto present = installed_cu118(all, question);
  if (present && suits_card(*present, question) && *present >= question.app_least) return {};

  const auto serves = [&](const catalog::TorchRelease& release) { return release.serves(question.python); };
  const Releases for_card =
      keep(all, [&](const auto& release) { return suits_card(Version(release.version), question); });
  const Releases for_both = keep(for_card, serves);
  if (keep(all, serves).empty()) return refuse_python(question, "torch", for_card);
  if (for_both.empty()) {
    return refuse("torch-card",
                  fmt::format("this card runs no torch newer than {}, and none of those is built for Python {}",
                              question.card_newest.str(), question.python.first(2).str()),
                  other_python(for_card));
  }
  const Releases fit =
      keep(for_both, [&](const auto& release) { return Version(release.version) >= question.app_least; });
  if (fit.empty()) {
    const bool is_the_card = for_both.back() != keep(all, serves).back();
    return refuse("torch-app",
                  fmt::format("the app needs torch {} or later, and the newest for {} is {}", question.app_least.str(),
                              is_the_card ? "this card" : "ZLUDA and Python " + question.python.first(2).str(),
                              for_both.back()->version),
                  "get an older version of the app");
  }
  const Version wanted = installed ? Version(installed->version) : question.app_prefers;
  return {wanted.empty() ? fit.back() : nearest(fit, wanted)};
}

TorchChoice choose_named(const Releases& all, const TorchQuestion& question, std::string request) {
  if (request.ends_with(catalog::kTorchLabel)) request.resize(request.size() - catalog::kTorchLabel.size());
  const Fix let_us = to_pass("let zludapack choose with", {"--torch", "auto"});
  if (!is_version(request, 2) && !is_version(request, 3)) {
    const std::string message =
        fmt::format("--torch takes auto or a version such as {}, not \"{}\"", all.back()->version, question.request);
    return {.problem = usage_error(message, let_us)};
  }
  const Version wanted(request);
  const auto is_meant = [&](const Version& version) { return version.first(wanted.size()) == wanted; };
  if (const auto present = installed_cu118(all, question); present && is_meant(*present)) return {};

  const Releases named = keep(all, [&](const auto& release) { return is_meant(Version(release.version)); });
  if (named.empty()) {
    return refuse("torch-version",
                  fmt::format("torch {} has no working CUDA {} build; those go from {} to {}", request,
                              catalog::kTorchCuda, all.front()->version, all.back()->version),
                  let_us);
  }
  const Releases fit = keep(named, [&](const auto& release) { return release.serves(question.python); });
  if (fit.empty()) {
    TorchChoice choice = refuse_python(question, "torch " + request, named);
    choice.problem = choice.problem->with_fix(let_us.or_else(choice.problem->fix()));
    return choice;
  }
  TorchChoice choice{fit.back()};
  const Version chosen(choice.release->version);
  if (!suits_card(chosen, question)) {
    choice.warning = fmt::format("this card is not known to run any torch newer than {}", question.card_newest.str());
  } else if (chosen < question.app_least) {
    choice.warning = fmt::format("the app needs torch {} or later", question.app_least.str());
  }
  return choice;
}

}  // namespace

TorchChoice choose_torch(const catalog::TorchFacts& facts, const TorchQuestion& question) {
  Releases all;
  for (const auto& release : facts.releases) all.push_back(&release);
  const std::string request = lower(trim(question.request));
  return request == "auto" ? choose_freely(all, question) : choose_named(all, question, request);
}

}  // namespace zludapack::torch
