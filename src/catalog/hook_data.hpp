// The data that this program shares with the hook and the self-test.
#pragma once

#include "catalog/catalog.hpp"

namespace zludapack::catalog {

// A choice among the groups of installer/hook/adapt.json, such as "+topk,-fft". The hook's settings.py reads the same
// words.

Strings adapt_groups();
/// Whether it has at least one word, and each is a group with or without a sign, `all`, `none` or `default`.
bool is_adapt_choice(const std::string& text);
/// The shortest choice that does what `change` does after `earlier`. Empty for the defaults.
std::string change_adapt_choice(const std::string& earlier, const std::string& change);

bool is_adapted(const std::string& group, const std::string& choice);

// The packages that cannot work on ZLUDA, from installer/hook/packages.json.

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
  Strings off_the_card;  ///< packages that load, and cannot use ZLUDA
  Strings moved;         ///< modules that the hook supplies under their old names
};

PackageRules package_rules();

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
  std::string group;  ///< of `install --adapt`, if one takes this work off the card
  /// Of the module of GPU code that it alone needs, and so a measure of the time to compile that. The checks with 0
  /// need several, and come when those are done.
  uint64_t megabytes = 0;
};

/// The values of `warm --for`.
const Strings& kinds_of_work();
/// The largest first.
std::vector<Check> checks_for(const std::string& kind);
/// The text of a `checks.json` that has only these, in this order.
std::string plan_of(const Strings& names);

/// The text of the hook's `catalogue.json`: the profiles, and what each torch needs. Python has no reader for TOML
/// before 3.11.
std::string facts_for_hook(const Catalog& catalog, const std::vector<Profile>& profiles);

/// The user's own among the profiles of such a text. Before 0.2.0, an install recorded them nowhere else.
std::vector<Profile> users_profiles_in(const std::string& facts, const std::vector<Profile>& built_in);

}  // namespace zludapack::catalog
