#include "operations/operations.hpp"

#include <fmt/format.h>

#include "change/shared_store.hpp"

namespace zludapack::operations {
namespace {

template <typename Uses>
Strings apps_that(const Uses& uses) {
  Strings folders;
  for (const auto& app : observe::known_apps()) {
    // One whose state cannot be read may use anything.
    bool is_user = true;
    try_to([&] { is_user = uses(app); });
    if (is_user) folders.push_back(app.folder.display());
  }
  return folders;
}

bool uses(const observe::KnownApp& app, Stored kind, const Path& folder) {
  const auto is_it = [&](const Path& path) { return same_name(real_path(path).str(), real_path(folder).str()); };
  if (app.is_absent()) return false;
  if (kind == Stored::Python) return is_it(python::open_environment(app.environment).base.value_or(app.environment));
  return std::ranges::any_of(components::load_state(app.environment).steps, [&](const components::Step& step) {
    return is_it(app.environment.resolve(Path(step.choices.hip_path)));
  });
}

bool may_be_in_use(const StoredItem& item) {
  return !item.users.empty() || change::has_unknown_users(folder_of(item.kind), item.key);
}

std::string name_in_catalog(const Digest& sha256, const catalog::Catalog& catalog) {
  if (const catalog::Build* build = catalog.find(sha256)) return build->label();
  if (const catalog::PythonPin* python = catalog.find_python(sha256)) return "Python " + python->version;
  if (const auto sdk = std::ranges::find(catalog.sdks, sha256, &catalog::SdkRelease::sha256); sdk != catalog.sdks.end())
    return sdk->label();
  const auto wheel = std::ranges::find(catalog.torch.pins, sha256, &catalog::WheelPin::sha256);
  return wheel != catalog.torch.pins.end() ? wheel->name : "";
}

}  // namespace

StoredItem describe_download(const fetch::CacheEntry& entry, const catalog::Catalog& catalog) {
  StoredItem download{Stored::Download, name_in_catalog(entry.sha256, catalog), entry.sha256.hex(), entry.size};
  download.users = apps_that([&](const observe::KnownApp& app) {
    const auto noted = app.downloads.find(entry.sha256);
    if (noted != app.downloads.end()) download.name = printable(noted->second);
    return noted != app.downloads.end() && app.is_set_up();
  });
  return download;
}

Path folder_of(Stored kind) { return kind == Stored::Sdk ? hip::user_sdk_folder() : observe::user_python_folder(); }

std::vector<StoredItem> unpacked(Stored kind) {
  const Path store = folder_of(kind);
  std::vector<StoredItem> all;
  for (const auto& version : change::versions_in_store(store)) {
    all.push_back({kind, (kind == Stored::Sdk ? "HIP SDK " : "Python ") + version, version,
                   change::size_in_store(store, version),
                   apps_that([&](const observe::KnownApp& app) { return uses(app, kind, store / version); }),
                   apps_that(std::mem_fn(&observe::KnownApp::is_absent))});
  }
  return all;
}

uint64_t remove_unpacked(Disk& disk, Stored kind, const std::string& version, bool force, Reporter& reporter) {
  const std::vector<StoredItem> all = unpacked(kind);
  const auto item = std::ranges::find(all, version, &StoredItem::key);
  if (item != all.end() && !force && (!item->users.empty() || !item->absent_apps.empty())) {
    throw Error(
        Fault::Unsuitable, "still-needed",
        item->users.empty()
            ? fmt::format(
                  "{} may still be needed by {}, which was moved or deleted, or is on a drive that is not plugged in",
                  item->name, join_some(item->absent_apps))
            : fmt::format("{} is still needed by {}", item->name, join_some(item->users)),
        to_force("to remove it all the same"));
  }
  if (item != all.end() && !force && change::has_unknown_users(folder_of(kind), version)) {
    throw Error(
        Fault::Unsuitable, "still-needed",
        fmt::format("{} may still be needed: an earlier zludapack unpacked it, and kept no list of its apps",
                    item->name),
        to_force(fmt::format("to remove it all the same, and move whatever may be yours in it to {}", kSavedFolder)));
  }
  if (kind == Stored::Sdk) return sdk::remove_sdk(disk, folder_of(kind), version, reporter);
  change::SharedStore store(change::Gate(disk, folder_of(kind), reporter));
  const Strings versions = change::versions_in_store(observe::user_python_folder());
  if (contains(versions, version)) return store.remove(version);
  throw Error(Fault::Unsuitable, "not-found",
              fmt::format("there is no Python {} in {}", version, observe::user_python_folder().display()),
              versions.empty() ? "nothing is to be done, since zludapack has unpacked none"
                               : "give one that is there: " + join(versions, ", "));
}

uint64_t size_of_packages_in(const fetch::Cache& cache) {
  return change::DiskTree({cache.folder()}).size_of(RelPath(cache.folder_of_uv().name()));
}

std::vector<StoredItem> unused_items(const fetch::Cache& cache, const catalog::Catalog& catalog) {
  std::vector<StoredItem> all = unpacked(Stored::Sdk);
  std::ranges::move(unpacked(Stored::Python), std::back_inserter(all));
  std::erase_if(all, may_be_in_use);
  for (const auto& entry : cache.entries()) {
    StoredItem& download = all.emplace_back(describe_download(entry, catalog));
    download.name = download.name.empty() ? "a download" : "the download of " + download.name;
  }
  if (const uint64_t size = size_of_packages_in(cache); size > 0)
    all.push_back({Stored::Download, "the downloads of the apps' packages", "uv", size});
  return all;
}

void remove_unused_items(Disk& disk, const fetch::Cache& cache, bool forgets_absent_apps, Reporter& reporter) {
  for (const auto& app : observe::known_apps()) {
    if (forgets_absent_apps && app.is_absent()) observe::forget_app(disk, app);
  }
  for (const Stored kind : {Stored::Sdk, Stored::Python}) {
    for (const auto& item : unpacked(kind)) {
      if (!may_be_in_use(item) && item.absent_apps.empty()) remove_unpacked(disk, kind, item.key, false, reporter);
    }
  }
  cache.clear(disk);
}

}  // namespace zludapack::operations
