#include "cli/command.hpp"
#include "cli/pack_request.hpp"

namespace zludapack {

Reply run_matrix(const Options& options, Reporter& reporter) {
  const Catalog catalog = catalog_of(options);
  const PackRequest request = pack_request_of(options, catalog, fetcher_of(options, reporter), reporter);
  Reply reply;
  for (const auto& cell : request.cells) {
    if (!request.release && catalog.find(cell.release, cell.rocm) == nullptr)
      reporter.warn(fmt::format("{} will fail: the catalogue has no such build", cell.name));
    Json json = {{"name", cell.name}, {"rocm", cell.rocm}, {"release", cell.release}};
    if (!cell.python.empty()) json["python"] = cell.python;
    json["format"] = cell.format;
    reply.json["include"].push_back(std::move(json));
  }
  reply.script = dump_json(reply.json, -1) + "\n";
  return reply;
}

}  // namespace zludapack
