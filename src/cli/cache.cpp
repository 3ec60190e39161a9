#include "cli/command.hpp"

namespace zludapack {

Reply run_cache(const Options& options, Reporter& reporter) {
  const bool clears = choice_of(options.target, "the action", {"show", "clear"}) == "clear";
  const Catalog catalog = catalog_of(options);
  const Cache cache = fetcher_of(options, reporter).cache();
  const auto entries = clears ? cache.clear(real_disk()) : cache.entries();
  Reply reply;
  reply.json = {{"folder", cache.folder().display()}, {"cleared", clears}, {"entries", Json::array()}};
  uint64_t total = 0;
  for (const auto& [sha256, size, complete] : entries) {
    const Build* build = catalog.find(sha256);
    reply.json["entries"].push_back({{"sha256", sha256}, {"size", size}, {"complete", complete}});
    reply.say(" {} {} {:>9}{}{}", clears ? '-' : ' ', sha256.hex().substr(0, 12), format_size(size),
              build != nullptr ? "  " + build->label() : "", complete ? "" : "  (unfinished)");
    total += size;
  }
  reply.say("{}{} ({}) in {}", clears ? "Removed " : "", count_of(entries.size(), "file"), format_size(total),
            cache.folder().display());
  return reply;
}

}  // namespace zludapack
