#include "install/belongings.hpp"

#include "base/files.hpp"
#include "change/shelf.hpp"
#include "components/state.hpp"
#include "install/known_apps.hpp"
#include "install/own_python.hpp"
#include "sdk/store.hpp"

namespace zludapack {
namespace {

template <typename Uses>
Strings apps_that(const Uses& uses) {
  Strings folders;
  for (const auto& app : known_apps()) {
    // One whose state cannot be read may use anything.
    bool is_user = true;
    try_to([&] { is_user = uses(app); });
    if (is_user) folders.push_back(app.folder.display());
  }
  return folders;
}

template <typename Uses>
std::vector<Belonging> on_shelf(const Path& shelf, const std::string& noun, const Uses& uses) {
  std::vector<Belonging> all;
  for (const auto& version : versions_on_shelf(shelf)) {
    const auto is_it = [&](const Path& path) {
      return same_name(real_path(path).str(), real_path(shelf / version).str());
    };
    Strings users = apps_that([&](const KnownApp& app) { return uses(app, is_it); });
    const uint64_t size = size_on_shelf(shelf, version);
    all.push_back({noun + version, version, size, std::move(users)});
  }
  return all;
}

std::string name_in_catalog(const Digest& sha256, const Catalog& catalog) {
  if (const Build* build = catalog.find(sha256)) return build->label();
  if (const PythonPin* python = catalog.find_python(sha256)) return "Python " + python->version;
  if (const auto sdk = std::ranges::find(catalog.sdks, sha256, &SdkRelease::sha256); sdk != catalog.sdks.end())
    return sdk->label();
  const auto wheel = std::ranges::find(catalog.torch.pins, sha256, &WheelPin::sha256);
  return wheel != catalog.torch.pins.end() ? wheel->name : "";
}

}  // namespace

Belonging describe_download(const CacheEntry& entry, const Catalog& catalog) {
  Belonging download{name_in_catalog(entry.sha256, catalog), entry.sha256.hex(), entry.size};
  download.users = apps_that([&](const KnownApp& app) {
    const auto noted = app.downloads.find(entry.sha256);
    if (noted != app.downloads.end()) download.name = printable(noted->second);
    return noted != app.downloads.end() && app.is_set_up();
  });
  return download;
}

std::vector<Belonging> unpacked_sdks() {
  return on_shelf(user_sdk_folder(), "HIP SDK ", [](const KnownApp& app, const auto& is_it) {
    return std::ranges::any_of(load_state(app.environment).steps, [&](const Step& step) {
      return is_it(app.environment.resolve(Path(step.choices.hip_path)));
    });
  });
}

std::vector<Belonging> unpacked_pythons() {
  return on_shelf(user_python_folder(), "Python ", [](const KnownApp& app, const auto& is_it) {
    return is_it(open_environment(app.environment).base.value_or(app.environment));
  });
}

std::vector<Belonging> unneeded_belongings(const Cache& cache, const Catalog& catalog) {
  std::vector<Belonging> all = unpacked_sdks();
  std::ranges::move(unpacked_pythons(), std::back_inserter(all));
  std::erase_if(all, [](const Belonging& each) { return !each.users.empty(); });
  for (const auto& entry : cache.entries()) {
    Belonging& download = all.emplace_back(describe_download(entry, catalog));
    download.name = download.name.empty() ? "a download" : "the download of " + download.name;
  }
  return all;
}

void remove_unneeded_belongings(Disk& disk, const Cache& cache, Reporter& reporter) {
  for (const auto& sdk : unpacked_sdks()) {
    if (sdk.users.empty()) remove_sdk(disk, user_sdk_folder(), sdk.key, reporter);
  }
  for (const auto& python : unpacked_pythons()) {
    if (python.users.empty()) remove_python(disk, python.key, reporter);
  }
  cache.clear(disk);
}

}  // namespace zludapack
