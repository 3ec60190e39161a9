#include "torch/swap.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"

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
std::optional<Version> installed_version(const catalog::TorchFacts& facts, const TorchQuestion& question) {
  if (!question.installed || !facts.has_kind_of(*question.installed)) return std::nullopt;
  const Version version(question.installed->version);
  const bool is_skipped =
      version < Version(facts.releases.back().version) && facts.find_release(version.str()) == nullptr;
  return facts.lists_all && is_skipped ? std::nullopt : std::optional(version);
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

TorchChoice refuse_python(const catalog::TorchFacts& facts, const TorchQuestion& question, const std::string& torch,
                          const Releases& releases) {
  return refuse("torch-python",
                question.python.empty() ? "the version of this Python is not known, so no torch can be chosen for it"
                                        : fmt::format("{} has no {} build for Python {}", torch, facts.kind,
                                                      question.python.first(2).str()),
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

/// Any label means ours. A pin may be `loosened` to its minor series.
bool meets(const catalog::TorchRelease& release, const Demand& demand, bool is_loosened) {
  return std::ranges::any_of(demand.any_of, [&](const std::string& text) {
    const python::Requirement need(text);
    const std::string version = release.version_of(need.package).value_or("");
    const Version pin(need.exact_version());
    if (pin.empty()) return need.is_met_by(version);
    return is_loosened ? Version(version).first(2) == pin.first(2) : Version(version) == pin;
  });
}

Releases meeting(const Releases& releases, const std::vector<Demand>& demands, bool is_loosened) {
  return keep(releases, [&](const catalog::TorchRelease& release) {
    return std::ranges::all_of(demands, [&](const Demand& demand) { return meets(release, demand, is_loosened); });
  });
}

/// The least version that it allows; empty if it has no lower end.
Version lower_end(const python::Requirement& need) {
  Version least;
  for (const auto& specifier : need.specifiers) {
    if (!specifier.starts_with('<') && !specifier.starts_with('!')) least = Version(trim(specifier, "<>=~ "));
  }
  return least;
}

std::string in_words(const Demand& demand) {
  const python::Requirement need(demand.any_of.at(0));
  Version least = lower_end(need);
  if (need.exact_version().empty()) least = least.first(least[2] == 0 ? 2 : 3);
  const bool has_upper_end = std::ranges::any_of(need.specifiers, [](const auto& each) { return each[0] != '>'; });
  return (lower_end(need).empty()
              ? need.text()
              : fmt::format("{} {}{}", need.package, least.str(), has_upper_end ? "" : " or later")) +
         (demand.by.empty() ? "" : " for its package " + demand.by);
}

/// It names both limits. `possible` are the releases that this card and this Python can have.
TorchChoice refuse_demands(const catalog::TorchFacts& facts, const Releases& all, const Releases& possible,
                           const TorchQuestion& question) {
  const auto unmet = std::ranges::find_if(
      question.demands, [&](const Demand& demand) { return meeting(possible, {demand}, true).empty(); });
  const std::string older_app = "get an older version of " + question.app;
  if (unmet == question.demands.end()) {
    Strings needs(question.demands.size());
    std::ranges::transform(question.demands, needs.begin(), in_words);
    if (!question.app_least.empty()) needs.push_back(fmt::format("torch {} or later", question.app_least.str()));
    TorchChoice choice =
        refuse("torch-app", fmt::format("{} needs {}, and no torch is all that", question.app, join(needs, " and ")),
               "look for another version of " + question.app);
    choice.nearest = possible.back();
    return choice;
  }
  const python::Requirement need(unmet->any_of[0]);
  const auto version_in = [&](const catalog::TorchRelease* release) {
    return release->version_of(need.package).value_or("");
  };
  const bool needs_newer = lower_end(need) >= Version(version_in(possible.back()));
  const bool is_the_card = needs_newer && !question.card_newest.empty();
  const catalog::TorchRelease* end = needs_newer ? possible.back() : possible.front();
  const std::string runner = is_the_card ? question.card
                             : end == all.back() || end == all.front()
                                 ? facts.runner
                                 : facts.runner + " with Python " + question.python.first(2).str();
  TorchChoice choice = refuse(is_the_card ? Code("app-needs-newer-torch") : Code("torch-app"),
                              fmt::format("{} needs {}, and {} runs {} {}", question.app, in_words(*unmet), runner,
                                          needs_newer ? "up to" : "none older than", version_in(end)),
                              needs_newer ? older_app : "get a newer version of " + question.app);
  choice.needs_newer = needs_newer;
  choice.nearest = needs_newer ? end : keep(possible, [&](const auto& each) {
                                         return Version(each.version).first(2) == Version(end->version).first(2);
                                       }).back();
  return choice;
}

TorchChoice choose_freely(const catalog::TorchFacts& facts, const Releases& all, const TorchQuestion& question) {
  const auto& installed = question.installed;
  const auto present = installed_version(facts, question);
  const bool may_stay = present && suits_card(*present, question) && *present >= question.app_least;
  if (may_stay && question.demands.empty()) return {};

  const auto serves = [&](const catalog::TorchRelease& release) { return release.serves(question.python); };
  const Releases for_card =
      keep(all, [&](const auto& release) { return suits_card(Version(release.version), question); });
  const Releases for_both = keep(for_card, serves);
  if (keep(all, serves).empty()) return refuse_python(facts, question, "torch", for_card);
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
    return refuse(
        "torch-app",
        fmt::format("the app needs torch {} or later, and the newest for {} is {}", question.app_least.str(),
                    is_the_card ? "this card" : facts.runner + " and Python " + question.python.first(2).str(),
                    for_both.back()->version),
        "get an older version of the app");
  }
  const bool is_loosened = meeting(fit, question.demands, false).empty();
  const Releases allowed = meeting(fit, question.demands, is_loosened);
  if (allowed.empty()) return refuse_demands(facts, all, for_both, question);
  const auto is_allowed = [&](const Version& version) {
    return std::ranges::any_of(allowed, [&](const auto* release) { return Version(release->version) == version; });
  };
  if (may_stay && is_allowed(*present)) return {};
  const Version wanted = is_allowed(question.card_prefers) ? question.card_prefers
                         : is_allowed(facts.best)          ? facts.best
                         : installed                       ? Version(installed->version)
                                                           : question.app_prefers;
  TorchChoice choice{wanted.empty() ? allowed.back() : nearest(allowed, wanted)};
  for (const auto& demand : question.demands) {
    if (!meets(*choice.release, demand, false))
      choice.warning = fmt::format("{} asks for {}, and gets torch {}, the nearest that runs here", question.app,
                                   in_words(demand), choice.release->version);
  }
  return choice;
}

TorchChoice choose_named(const catalog::TorchFacts& facts, const Releases& all, const TorchQuestion& question,
                         std::string request) {
  if (const catalog::TorchRelease* release = facts.find_release(request)) request = release->version;
  const Fix let_us = to_pass("let zludapack choose with", {"--torch", "auto"});
  if (!is_version(request, 2) && !is_version(request, 3)) {
    const std::string message =
        fmt::format("--torch takes auto or a version such as {}, not \"{}\"", all.back()->version, question.request);
    return {.problem = usage_error(message, let_us)};
  }
  const Version wanted(request);
  const auto is_meant = [&](const Version& version) { return version.first(wanted.size()) == wanted; };
  if (const auto present = installed_version(facts, question); present && is_meant(*present)) return {};

  const Releases named = keep(all, [&](const auto& release) { return is_meant(Version(release.version)); });
  if (named.empty()) {
    return refuse("torch-version",
                  fmt::format("torch {} has no working {} build; those go from {} to {}", request, facts.kind,
                              all.front()->version, all.back()->version),
                  let_us);
  }
  const Releases fit = keep(named, [&](const auto& release) { return release.serves(question.python); });
  if (fit.empty()) {
    TorchChoice choice = refuse_python(facts, question, "torch " + request, named);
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
  for (const auto& demand : question.demands) {
    if (!meets(*choice.release, demand, false))
      choice.warning = fmt::format("{} asks for {}", question.app, in_words(demand));
  }
  return choice;
}

}  // namespace

TorchChoice choose_torch(const catalog::TorchFacts& facts, const TorchQuestion& question) {
  Releases all;
  for (const auto& release : facts.releases) all.push_back(&release);
  const std::string request = lower(trim(question.request));
  return request == "auto" ? choose_freely(facts, all, question) : choose_named(facts, all, question, request);
}

}  // namespace zludapack::torch
