// What zludapack keeps outside the apps' folders, and which apps use it.
#pragma once

#include "catalog/catalog.hpp"
#include "fetch/cache.hpp"
#include "fetch/trust.hpp"

namespace zludapack::operations {

enum class Stored { Download, Sdk, Python };

struct StoredItem {
  Stored kind = Stored::Download;
  std::string name;  ///< empty for a download that nothing tells of
  std::string key;   ///< its version, or a download's hash
  uint64_t size = 0;
  Strings users;  ///< the folders of the known apps that use it
  /// Known apps that are not where they were. Nothing shows what they use, so it may be this.
  Strings absent_apps;
};

StoredItem describe_download(const fetch::CacheEntry& entry, const catalog::Catalog& catalog);
/// The SDKs or the Pythons that zludapack has unpacked.
std::vector<StoredItem> unpacked(Stored kind);
Path folder_of(Stored kind);
/// Refuses while an app needs it or may need it, unless by `force`. Returns the size of what it removed.
uint64_t remove_unpacked(Disk& disk, Stored kind, const std::string& version, bool force, Reporter& reporter);

/// The downloads, and the SDKs and Pythons that are known to have no user among the apps which are there.
std::vector<StoredItem> unused_items(const fetch::Cache& cache, const catalog::Catalog& catalog);
/// What an absent app may need stays, unless the user says that those apps are gone for good.
void remove_unused_items(Disk& disk, const fetch::Cache& cache, bool forgets_absent_apps, Reporter& reporter);

}  // namespace zludapack::operations
