#pragma once

// What zludapack keeps outside the apps' folders, and who uses it.

#include "catalog/catalog.hpp"
#include "fetch/cache.hpp"

namespace zludapack {

struct Belonging {
  std::string name;  ///< empty for a download that nothing tells of
  std::string key;   ///< its version, or a download's hash
  uint64_t size = 0;
  Strings users;  ///< the folders of the known apps that use it
};

/// For a file in the cache.
Belonging describe_download(const CacheEntry& entry, const Catalog& catalog);
std::vector<Belonging> unpacked_sdks();
std::vector<Belonging> unpacked_pythons();

/// The downloads, and the SDKs and Pythons that no known app uses.
std::vector<Belonging> unneeded_belongings(const Cache& cache, const Catalog& catalog);
void remove_unneeded_belongings(Disk& disk, const Cache& cache, Reporter& reporter);

}  // namespace zludapack
