#include "operations/new_torch.hpp"

#include "util/url.hpp"

namespace zludapack::operations {

components::NewTorch fetch_torch(const torch::TorchSwap& swap, const std::vector<fetch::Download>& downloads,
                                 const observe::Observation& seen, const fetch::Fetcher& fetcher,
                                 std::map<Digest, std::string>& fetched) {
  components::NewTorch torch{swap, seen.packages};
  uint64_t size = 0;
  for (const auto& download : downloads) {
    const fetch::Fetched file = fetcher.fetch_file(download);
    fetched[file.sha256] = download.label;
    const torch::WantedWheel& wanted = swap.wheels[torch.wheels.size()];
    torch.wheels.push_back(torch::open_wanted_wheel(file.bytes, url_file_name(download.url), wanted));
    size += torch.wheels.back().files.total_size();
  }
  require_space({{seen.env.root, size}}, "the new torch");
  return torch;
}

}  // namespace zludapack::operations
