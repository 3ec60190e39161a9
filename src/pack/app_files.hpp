#pragma once

#include "catalog/shipping.hpp"
#include "fetch/minisign.hpp"
#include "pack/exclusions.hpp"

namespace zludapack::pack {

struct AppRecipe {
  catalog::AppSpec spec;
  std::optional<fetch::PublicKey> key;
  Path output;  ///< passed over, if it lies among the app's files
};

/// Adds the app's folder, its launcher, its identity and its updater to a runtime.
void add_app(FileSet& runtime, const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files);

}  // namespace zludapack::pack
