#pragma once

#include "catalog/catalog.hpp"

namespace zludapack {

/// The text of the hook's `catalogue.json`: the profiles, and what each torch needs. Python has no reader for TOML
/// before 3.11.
std::string facts_for_hook(const Catalog& catalog, const std::vector<Profile>& profiles);

/// The user's own among the profiles of such a text. Before 0.2.0, an install recorded them nowhere else.
std::vector<Profile> users_profiles_in(const std::string& facts, const std::vector<Profile>& built_in);

}  // namespace zludapack
