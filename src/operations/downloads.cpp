#include "operations/operations.hpp"

#include <fmt/format.h>

#include "bundle/zluda_source.hpp"
#include "observe/shared_files.hpp"

namespace zludapack::operations {
namespace {

using Kind = ListedDownload::Kind;

constexpr uint64_t kMaxLargeDownload = 8 * kGiB;
/// How much larger the files are than their archive. A cu118 torch of 2.8 GB takes 5.4 GB.
constexpr uint64_t kWheelGrowth = 2;
constexpr uint64_t kPackageGrowth = 3;
constexpr uint64_t kPythonGrowth = 4;
/// For ZLUDA and for kernels, which compress far better, and of which the store keeps a copy.
constexpr uint64_t kSmallArchiveGrowth = 10;

fetch::Download find_download(const torch::WantedWheel& wanted, const std::string& index, const Version& python,
                              const catalog::Catalog& catalog, const fetch::Fetcher& fetcher) {
  const std::string url = torch::index_page_url(index, wanted.package);
  fetch::WebPage page = fetcher.read_page(url).value_or(fetch::WebPage{url});
  std::optional<fetch::WebPage> flat;
  // An ordinary index need not let its top page be read.
  if (!torch::lists_wheels(page.text)) try_to([&] { flat = fetcher.read_page(torch::flat_page_url(index)); });
  if (flat && torch::lists_wheels(flat->text)) page = *flat;
  const torch::IndexedWheel wheel = torch::find_wheel(page.text, page.url, wanted, python, catalog.torch);
  fetch::Download download{
      .label = wanted.package + " " + wanted.version, .url = wheel.url, .limit = kMaxLargeDownload, .flag = ""};
  // PyTorch's index links to a second host, and has the same paths on its own.
  const size_t path = wheel.url.find('/', wheel.url.find("//") + 2);
  const std::string at_index = path == std::string::npos ? "" : url_join(page.url, wheel.url.substr(path));
  if (at_index != wheel.url) download.second_url = at_index;
  if (const catalog::WheelPin* pin = catalog.torch.find_pin(wheel.name)) {
    download.sha256 = pin->sha256;
    download.size = pin->size;
  } else {
    download.published = fetch::PublishedHash{wheel.sha256, page.url};
  }
  return download;
}

/// The size of the whole file, of which the cache may have all or a part.
uint64_t whole_size(const ListedDownload& listed, const fetch::Cache& cache) {
  const fetch::Download& download = listed.download;
  const auto hash = download.published && !download.sha256 ? download.published->sha256 : download.sha256;
  const uint64_t cached = hash ? inspect(cache.file_of(*hash)).size + inspect(cache.part_of(*hash)).size : 0;
  return listed.to_fetch.value_or(0) + cached;
}

ListedDownload list_packages(const resolve::Lock& lock, const std::vector<torch::InstalledPackage>& installed) {
  ListedDownload listed{.kind = Kind::Packages, .is_at_least = !lock.unbuilt.empty()};
  uint64_t count = 0;
  uint64_t size = 0;
  for (const auto& package : lock.packages) {
    if (package.is_among(installed)) continue;
    ++count;
    size += package.size.value_or(0);
    listed.is_at_least = listed.is_at_least || !package.size;
  }
  listed.download.label = count_of(count, "package") + " of the app's";
  if (size > 0 || !listed.is_at_least) listed.to_fetch = size;
  listed.unpacked = kPackageGrowth * size;
  return listed;
}

}  // namespace

fetch::Download download_of(const catalog::SdkRelease& release) {
  fetch::Download download{release.label(), release.url, release.sha256, release.size, kMaxLargeDownload, "--sdk"};
  download.referer = release.referer;
  if (!release.signer.empty())
    download.signer = {release.signer,
                       [signer = release.signer](const Path& file) { sdk::require_signature(file, {signer}); }};
  return download;
}

fetch::Download download_of(const catalog::KernelPackSource& pack, const std::string& gfx) {
  return {.label = "kernels for " + gfx,
          .url = pack.url,
          .sha256 = pack.sha256,
          .size = pack.size,
          .limit = kGiB,
          .flag = "--rocblas",
          .ask_github = true};
}

std::vector<fetch::Download> wheel_downloads(const InstallRequest& request, const torch::TorchSwap& swap,
                                             const python::Environment& env, const catalog::Catalog& catalog,
                                             const fetch::Fetcher& fetcher) {
  const std::string index = request.torch_index.value_or(std::string(catalog::kTorchIndex));
  std::vector<fetch::Download> downloads;
  downloads.reserve(swap.wheels.size());
  for (const auto& wanted : swap.wheels)
    downloads.push_back(find_download(wanted, index, env.python_version, catalog, fetcher));
  return downloads;
}

std::vector<ListedDownload> list_downloads(const InstallRequest& request, const assess::InstallPlan& plan,
                                           const observe::Observation& seen, const catalog::Catalog& catalog,
                                           const fetch::Fetcher& fetcher) {
  std::vector<ListedDownload> list;
  const auto add = [&](Kind kind, const fetch::Download& download, uint64_t growth) -> ListedDownload& {
    ListedDownload& listed = list.emplace_back(ListedDownload{kind, download, fetcher.bytes_to_fetch(download)});
    listed.unpacked = growth * whole_size(listed, fetcher.cache());
    return listed;
  };
  if (plan.python_to_unpack != nullptr) add(Kind::Python, download_of(*plan.python_to_unpack), kPythonGrowth);
  if (const catalog::SdkRelease* release = plan.sdk_to_unpack.value_or(assess::SdkSource()).release) {
    ListedDownload& listed = add(Kind::Sdk, download_of(*release), 0);
    if (!listed.to_fetch && release->rough_size > 0) listed.to_fetch = release->rough_size;
    listed.unpacked = release->disk_space;
  }
  if (plan.pack_to_fetch != nullptr)
    add(Kind::Kernels, download_of(*plan.pack_to_fetch, plan.pack_gfx), kSmallArchiveGrowth);
  if (const auto& swap = plan.torch_swap) {
    const auto wheels = wheel_downloads(request, *swap, seen.env, catalog, fetcher);
    for (size_t i = 0; i < wheels.size(); ++i) {
      ListedDownload& listed = add(Kind::Wheel, wheels[i], kWheelGrowth);
      listed.package = swap->wheels[i].package;
      if (listed.package != "torch") continue;
      const uint64_t linked =
          observe::find_other_torches(seen.env, observe::Reach::Link).sizes[swap->wheels[i].version];
      listed.unpacked -= std::min(listed.unpacked, linked);
    }
  }
  Reporter silent;
  if (request.build.from) {
    if (is_url(*request.build.from))
      add(Kind::Zluda, bundle::download_from(request.build, catalog, silent), kSmallArchiveGrowth);
  } else if (plan.build && !plan.is_installed_build) {
    add(Kind::Zluda, download_of(*plan.build, request.build.sha256, silent), kSmallArchiveGrowth);
  }
  if (plan.packages) list.push_back(list_packages(*plan.packages, seen.packages));
  return list;
}

std::vector<SpaceNeed> space_for(const std::vector<ListedDownload>& downloads, const python::Environment& env,
                                 const fetch::Fetcher& fetcher) {
  std::vector<SpaceNeed> needs;
  for (const auto& listed : downloads) {
    needs.push_back(
        {listed.kind == Kind::Sdk || listed.kind == Kind::Python ? hip::user_sdk_folder() : env.root, listed.unpacked});
    // uv's cache holds them unpacked.
    needs.push_back(
        {fetcher.cache().folder(), listed.kind == Kind::Packages ? listed.unpacked : listed.to_fetch.value_or(0)});
  }
  return needs;
}

}  // namespace zludapack::operations
