#pragma once

#include "catalog/catalog.hpp"

namespace zludapack {

/// The text of the hook's `catalogue.json`: the profiles, and what each torch needs. Python has no reader for TOML
/// before 3.11.
std::string facts_for_hook(const Catalog& catalog);

}  // namespace zludapack
