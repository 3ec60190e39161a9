// The data that this program shares with the hook and the self-test.
#pragma once

#include "catalog/catalog.hpp"

namespace zludapack::catalog {

// A choice among the groups of installer/hook/adapt.json, such as "+topk,-fft". The hook's settings.py reads the same
// words.

Strings adapt_groups();
/// Whether it has at least one word, and each is a group with or without a sign, `all`, `none` or `default`.
bool is_adapt_choice(const std::string& text);
/// The shortest choice that says what `change` says after `earlier`. Empty if that leaves every group open.
std::string change_adapt_choice(const std::string& earlier, const std::string& change);
/// Whether a choice turns the group on or off. Nothing if it leaves that to the defaults and to the self-test.
std::optional<bool> chosen_for(const std::string& group, const std::string& choice);
/// Those that are on for this backend only where the self-test finds them quicker.
Strings groups_on_trial(const std::string& backend);
/// The words, such as "+scores", that this error calls for wherever it is met.
Strings remedies_for_error(const std::string& error, const std::string& backend);
bool has_group(const std::string& backend, const std::string& group);

// The packages that cannot work on a backend, from installer/hook/packages.json.

struct HidingRule {
  std::string package;  ///< normalised
  std::string module;
  std::string why;
  Version since;  ///< empty if it holds for every version, on every torch
  Version needs_torch;

  bool holds(const Version& version, const Version& torch) const {
    return since.empty() || (version >= since && torch < needs_torch);
  }
};

struct PackageRules {
  std::vector<HidingRule> hidden;
  Strings off_the_card;  ///< packages that load, and cannot use the card
  Strings moved;         ///< modules that the hook supplies under their old names
};

/// Without a backend, every one's.
PackageRules package_rules(const std::string& backend = "");

/// An error that apps end with, from installer/errors.json. Its fix is a `package`, an `action`, or else the rest.
struct KnownError {
  enum class Action { None, Hook, NewerTorch, SelfTest };
  std::string cause;
  std::string package;  ///< a requirement to install
  Action action = Action::None;
  std::string advice, link, then;
  Strings command;  ///< another way
};

/// The first of which the error has one of the `texts`.
std::optional<KnownError> known_error_in(const std::string& error);

// The checks of the self-test, from installer/checks.json.

struct Check {
  std::string name;
  Strings remedies;  ///< the words for `install --adapt` that may mend it, in the order to try them
  /// Of the module of GPU code that it alone needs, and so a measure of the time to compile that. The checks with 0
  /// need several, and come when those are done.
  uint64_t megabytes = 0;
  Strings times;  ///< the groups whose speed it can measure
};

/// The values of `warm --for`.
const Strings& kinds_of_work();
/// The largest first.
std::vector<Check> checks_for(const std::string& kind);
/// The text of a `checks.json` that has only these, in this order, and that measures that group's speed.
std::string plan_of(const Strings& names, const std::string& timed_group);

/// The text of the hook's `catalogue.json`: the profiles, and what each torch needs. Python has no reader for TOML
/// before 3.11.
std::string facts_for_hook(const Catalog& catalog, const std::vector<Profile>& profiles,
                           const std::string& backend = backend_names()[0]);

/// The user's own among the profiles of such a text. Before 0.2.0, an install recorded them nowhere else.
std::vector<Profile> users_profiles_in(const std::string& facts, const std::vector<Profile>& built_in);

}  // namespace zludapack::catalog
