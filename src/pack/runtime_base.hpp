#pragma once

#include "bundle/index.hpp"
#include "catalog/catalog.hpp"
#include "fetch/fetcher.hpp"
#include "pack/app_files.hpp"

namespace zludapack::pack {

/// A Python with torch, before ZLUDA.
struct RuntimeBase {
  FileSet files;
  std::vector<bundle::BundleInput> inputs;
};

/// Where a runtime's Python comes from: a tree, a zip on disk, or else the catalogue.
struct RuntimeRecipe {
  catalog::RuntimeSpec spec;
  std::optional<Path> python_zip;
  unsigned jobs = 1;
  std::optional<AppRecipe> app;
};

/// The version in a bundle's name: "3.12" for a tree, "3.12.10" for a zip where that can be told.
std::string python_label(const RuntimeRecipe& recipe, const catalog::Catalog& catalog);

RuntimeBase load_runtime_base(const RuntimeRecipe& recipe, const std::string& python, const catalog::Catalog& catalog,
                              const fetch::Fetcher& fetcher, Reporter& reporter);

}  // namespace zludapack::pack
