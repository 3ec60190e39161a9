// Getting the files of the torch that a plan has chosen.
#pragma once

#include "fetch/fetcher.hpp"
#include "observe/observation.hpp"

namespace zludapack::operations {

/// `downloads` are in the swap's order. Each file that it takes is added to `fetched`, with its label.
components::NewTorch fetch_torch(const torch::TorchSwap& swap, const std::vector<fetch::Download>& downloads,
                                 const observe::Observation& seen, const fetch::Fetcher& fetcher,
                                 std::map<Digest, std::string>& fetched);

}  // namespace zludapack::operations
