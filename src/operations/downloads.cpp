#include "operations/operations.hpp"

#include <fmt/format.h>

#include "bundle/zluda_source.hpp"
#include "observe/shared_files.hpp"

namespace zludapack::operations {
namespace {

using Kind = ListedDownload::Kind;

constexpr uint64_t kMaxLargeDownload = 8 * kGiB;
/// How much larger the files are than their archive.
constexpr uint64_t kPackageGrowth = 3;
constexpr uint64_t kPythonGrowth = 4;
/// For ZLUDA and for kernels, which compress far better, and of which the store keeps a copy.
constexpr uint64_t kSmallArchiveGrowth = 10;

struct FoundWheel {
  torch::IndexedWheel wheel;
  Strings route;  ///< the page as it was asked for, and as it was found
};

FoundWheel find_on_index(const torch::WantedWheel& wanted, const std::string& index, const Version& python,
                         const catalog::TorchFacts& facts, const fetch::Fetcher& fetcher) {
  const std::string url = torch::index_page_url(index, wanted.package);
  fetch::WebPage page = fetcher.read_page(url).value_or(fetch::WebPage{url});
  std::optional<fetch::WebPage> flat;
  // An ordinary index need not let its top page be read.
  if (!torch::lists_wheels(page.text)) try_to([&] { flat = fetcher.read_page(torch::flat_page_url(index)); });
  if (flat && torch::lists_wheels(flat->text)) page = *flat;
  return {torch::find_wheel(page.text, page.url, wanted, python, facts), {url, page.url}};
}

fetch::Download bare_download(const torch::WantedWheel& wanted, const FoundWheel& found) {
  const torch::IndexedWheel& wheel = found.wheel;
  fetch::Download download{
      .label = wanted.package + " " + wanted.version, .url = wheel.url, .limit = kMaxLargeDownload, .flag = ""};
  // PyTorch's index links to a second host, and has the same paths on its own.
  const size_t path = wheel.url.find('/', wheel.url.find("//") + 2);
  const std::string at_index = path == std::string::npos ? "" : url_join(found.route.back(), wheel.url.substr(path));
  if (at_index != wheel.url) download.second_url = at_index;
  return download;
}

std::optional<Digest> first_hash_of(const std::string& name, const assess::InstallPlan& plan,
                                    const fetch::Cache& cache) {
  const auto recorded = plan.choices.first_hashes.find(name);
  if (recorded != plan.choices.first_hashes.end()) return recorded->second;
  return Digest::parse(cache.recall(subject_of_wheel(name)).value_or(""));
}

/// With what vouches for it.
fetch::Download find_download(const torch::WantedWheel& wanted, const std::string& index, const Version& python,
                              const assess::InstallPlan& plan, const fetch::Fetcher& fetcher) {
  const catalog::TorchFacts& facts = *plan.torches;
  const FoundWheel found = find_on_index(wanted, index, python, facts, fetcher);
  const torch::IndexedWheel& wheel = found.wheel;
  fetch::Download download = bare_download(wanted, found);
  const bool is_own_index = torch::index_page_url(index, "") == torch::index_page_url(facts.index, "");
  if (const catalog::WheelPin* pin = facts.find_pin(wheel.name)) {
    download.sha256 = pin->sha256;
    download.size = pin->size;
  } else if (const auto first = first_hash_of(wheel.name, plan, fetcher.cache())) {
    download.sha256 = first;
    download.hash_source = "the hash that it had when it was first installed";
  } else if (wheel.sha256 && !wanted.is_source) {
    download.published = fetch::PublishedHash{*wheel.sha256, found.route.back()};
  } else if (!facts.has_hashes && !wanted.is_source && (is_own_index || is_loopback_url(index))) {
    download.origin = {found.route.front(), found.route.back(), wheel.url};
  } else {
    throw Error(Fault::Usage, "unpinned",
                wanted.is_source ? fmt::format("the catalogue has no SHA-256 for {}, which must have one", wheel.name)
                                 : fmt::format("{} gives no SHA-256 for {}, so it cannot be checked",
                                               public_url(found.route.back()), wheel.name),
                to_pass("choose another version with", {"--torch", "VERSION"})
                    .or_else(to_pass("pin its hash as a [[wheel]] in a manifest, and pass", {"--manifest", "FILE"})));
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

std::string subject_of_wheel(const std::string& name) { return "wheel " + lower(name); }

std::vector<fetch::Download> wheel_downloads(const InstallRequest& request, const assess::InstallPlan& plan,
                                             const python::Environment& env, const catalog::Catalog& catalog,
                                             const fetch::Fetcher& fetcher) {
  std::vector<fetch::Download> downloads;
  for (const auto& wanted : plan.torch_swap.value().wheels) {
    // The companions are pinned as PyTorch's index has them.
    const std::string index = request.torch_index.value_or((wanted.is_companion ? catalog.torch : *plan.torches).index);
    downloads.push_back(find_download(wanted, index, env.python_version, plan, fetcher));
  }
  return downloads;
}

std::vector<catalog::WheelPin> pin_torch(const InstallRequest& request, const catalog::Catalog& catalog,
                                         const fetch::Fetcher& fetcher) {
  const catalog::TorchFacts& facts = assess::torches_of(request.backend.value(), catalog);
  const Version python(request.python.value());
  const torch::TorchChoice choice =
      torch::choose_torch(facts, {.request = request.torch.value_or("auto"), .python = python});
  if (choice.problem) throw Error(*choice.problem);
  std::vector<catalog::WheelPin> pins;
  const torch::SwapQuestion question{facts, python, {}, request.gfx.value_or(""), std::nullopt, false};
  for (const auto& wanted : torch::choose_packages(question, *choice.release).wheels) {
    const FoundWheel found = find_on_index(wanted, request.torch_index.value_or(facts.index), python, facts, fetcher);
    const Bytes bytes = fetcher.fetch_fresh(bare_download(wanted, found));
    torch::open_wanted_wheel(bytes, found.wheel.name, wanted);
    pins.push_back({found.wheel.name, sha256_of(*stream_of(bytes)), bytes->size()});
    if (found.wheel.sha256.value_or(pins.back().sha256) != pins.back().sha256)
      throw fetch::hash_mismatch(found.wheel.name, *found.wheel.sha256, pins.back().sha256);
  }
  return pins;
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
    const auto wheels = wheel_downloads(request, plan, seen.env, catalog, fetcher);
    auto others = swap->brings_torch() ? observe::find_other_torches(seen.env, observe::Reach::Link).sizes
                                       : std::map<std::string, uint64_t>();
    uint64_t linked = 0;
    for (const auto& wheel : swap->wheels) linked += wheel.package == "torch" ? others[wheel.version] : 0;
    for (size_t i = 0; i < wheels.size(); ++i) {
      ListedDownload& listed = add(Kind::Wheel, wheels[i], plan.torches->growth);
      listed.package = swap->wheels[i].package;
      const uint64_t spared = std::min(listed.unpacked, linked);
      listed.unpacked -= spared;
      linked -= spared;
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
