#pragma once

// Manifests, format 1. docs/manifest.md describes the keys.

#include "catalog/catalog.hpp"

namespace zludapack::catalog {

struct ManifestText {
  std::string text;
  Path file;
};

Catalog load_catalog(const std::optional<Path>& user_manifest);
Catalog make_catalog(const std::optional<ManifestText>& user_manifest);

/// A `[[build]]` table, ready to paste.
std::string manifest_entry(const Build& build);

}  // namespace zludapack::catalog
