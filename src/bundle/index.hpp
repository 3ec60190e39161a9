#pragma once

// `zludapack.json`, format 1: the last entry of a bundle. docs/bundles.md describes the keys.

#include "base/file_set.hpp"
#include "catalog/build.hpp"

namespace zludapack {

inline constexpr std::string_view kIndexName = "zludapack.json";
inline constexpr uint64_t kMaxIndexSize = 128 * kMiB;

/// Something besides ZLUDA that went into a bundle.
struct BundleInput {
  std::string name;
  std::string url;
  std::optional<Digest> sha256;
  std::string license;
};

struct BundleIndex {
  bool is_runtime = false;
  Build build;
  std::string python;
  std::string made_by;  ///< zludapack's version
  std::string repository;
  std::string commit;
  std::vector<BundleInput> inputs;
  std::vector<FileRecord> files;
};

Content format_index(const BundleIndex& index);
BundleIndex parse_index(std::string_view text);

/// Where a bundle keeps a release's files, and its aliases.
const RelPath& release_folder();
const RelPath& bundled_site_packages();
RelPath torch_lib_in(const RelPath& site_packages);

}  // namespace zludapack
