#include "cli/command.hpp"
#include "cli/pack_request.hpp"

namespace zludapack {

Reply run_matrix(const Options& options, Reporter& reporter) {
  Reply reply;
  for (const auto& cell :
       pack_request_of(options, catalog_of(options), fetcher_of(options, reporter), reporter).cells) {
    Json json = {{"name", cell.name}, {"rocm", cell.rocm}, {"release", cell.release}};
    if (!cell.python.empty()) json["python"] = cell.python;
    json["format"] = cell.format;
    reply.json["include"].push_back(std::move(json));
  }
  reply.script = dump_json(reply.json, -1) + "\n";
  return reply;
}

}  // namespace zludapack
