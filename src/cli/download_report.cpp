#include "cli/download_report.hpp"

#include "base/url.hpp"
#include "components/launcher.hpp"

namespace zludapack {
namespace {

std::string headline(const Observation& seen, const Resolution& resolution) {
  const Version python = seen.env.python_version.first(2);
  return fmt::format("{}{}{}", seen.app ? seen.app->name() : seen.env.root.display(),
                     python.empty() ? "" : ", with Python " + python.str(),
                     resolution.card ? ", on an " + resolution.card->label() : "");
}

std::string amount_of(const ListedDownload& listed) {
  if (!listed.to_fetch) return "download of unknown size";
  return *listed.to_fetch == 0 ? "downloaded already" : "download " + format_size(*listed.to_fetch);
}

std::string publisher_of(const std::string& url) {
  const Strings parts = split(url, '/');
  return url_host(url) == "github.com" && parts.size() > 2 ? parts[2] + " on GitHub" : url_host(url);
}

std::string remark_on(const ListedDownload& listed, const TorchSwap& swap) {
  if (listed.kind == ListedDownload::Kind::Sdk || listed.kind == ListedDownload::Kind::Python)
    return ", for this user only";
  if (listed.kind == ListedDownload::Kind::Kernels) return ", from " + publisher_of(listed.download.url);
  for (const auto& old : swap.replaced) {
    if (listed.package == old.name) return fmt::format("; your {} is kept for undoing", old.version);
  }
  return "";
}

}  // namespace

Json downloads_json(const std::vector<ListedDownload>& downloads) {
  Json list = Json::array();
  for (const auto& listed : downloads) {
    list.push_back({{"name", listed.download.label},
                    {"url", public_url(listed.download.url)},
                    {"size", or_null(listed.to_fetch)}});
  }
  return list;
}

void say_preview(Reply& reply, const InstallResult& result, bool in_columns) {
  const Resolution& resolution = result.resolution;
  const TorchSwap swap = resolution.torch_swap.value_or(TorchSwap());
  std::vector<std::pair<std::string, std::string>> rows;
  if (resolution.awaits_sdk_file())
    rows.emplace_back("HIP SDK", "unpack your file, for this user only; ZLUDA and kernels are then chosen to fit");
  for (const auto& listed : result.downloads)
    rows.emplace_back(listed.download.label, amount_of(listed) + remark_on(listed, swap));
  for (const auto& extension : swap.extensions)
    rows.emplace_back(extension.name + " " + extension.version, "set aside, as it is built for your old torch");
  const Environment& env = result.seen.env;
  if (env.is_planned) rows.emplace_back(env.root.name(), "a new folder in the app's, for its Python and its packages");
  if (result.seen.is_unfinished)
    rows.emplace_back("the app's packages", "downloaded by pip, which does not tell their size");
  if (resolution.launcher) rows.emplace_back(kLauncherName, "one more way to start the app");

  size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  reply.say("{}", headline(result.seen, resolution));
  reply.say("");
  for (const auto& [what, how] : rows)
    reply.say("  {} {}", in_columns ? fmt::format("{:{}} ", what, width) : what + ":", how);
  if (!rows.empty()) reply.say("");
}

std::string room_in_words(const std::vector<RoomNeed>& needs) {
  std::map<std::string, RoomNeed> drives;
  for (const auto& [folder, bytes] : needs) {
    RoomNeed& sum = drives[folder.str().find(':') == 1 ? upper(folder.str().substr(0, 2)) : "the disk"];
    sum = {folder, sum.bytes + bytes};
  }
  Strings parts;
  for (const auto& [name, need] : drives) {
    if (need.bytes == 0) continue;
    const uint64_t free = free_room(need.folder);
    parts.push_back(free == UINT64_MAX
                        ? fmt::format("{} of room on {}", format_size(need.bytes), name)
                        : fmt::format("{} of room, and {} has {}", format_size(need.bytes), name, format_size(free)));
  }
  return parts.empty() ? "" : fmt::format("This needs {}.", join(parts, "; and "));
}

}  // namespace zludapack
