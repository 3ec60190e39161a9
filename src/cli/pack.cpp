#include "cli/command.hpp"
#include "cli/pack_request.hpp"

namespace zludapack {

Reply run_pack(const Options& options, Reporter& reporter) {
  const Catalog catalog = catalog_of(options);
  const Fetcher fetcher = fetcher_of(options, reporter);
  const PackRequest request = pack_request_of(options, catalog, fetcher, reporter);
  Reply reply;
  reply.json = {{"output", request.output.display()}, {"cells", Json::array()}};
  size_t packed = 0;
  for (const auto& [cell, files, error, log] : pack(real_disk(), request, catalog, fetcher, reporter)) {
    Json json = {{"name", cell.name}, {"ok", !error}, {"files", Json::array()}, {"log", log.display()}};
    for (const auto& file : files) {
      json["files"].push_back({{"name", file.name}, {"size", file.size}, {"sha256", file.sha256}});
      reply.say(" + {} ({})", (request.output / file.name).display(), format_size(file.size));
    }
    if (error) {
      json["error"] = error_json(*error);
      reply.say(" ! {} failed: {} (see {})", cell.name, error->what(), log.display());
      if (!reply.error) reply.error = error;
    }
    packed += error ? 0 : 1;
    reply.json["cells"].push_back(std::move(json));
  }
  reply.say("Packed {} of {}{}", packed, count_of(request.cells.size(), "bundle"),
            packed > 0 ? "; their hashes are in " + (request.output / "SHA256SUMS").display() : "");
  return reply;
}

}  // namespace zludapack
