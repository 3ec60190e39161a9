// Getting the files of the torch that a plan has chosen.
#pragma once

#include "fetch/fetcher.hpp"
#include "observe/observation.hpp"

namespace zludapack::operations {

/// `downloads` are in the swap's order. Each file that it takes is added to `fetched`, with its label,
/// and one for which no hash was known to `unpinned`, by its name.
/// They are fetched side by side, and a large one may still be on its way: the swap unpacks it as it comes, and fails
/// if its download does.
components::NewTorch fetch_torch(const torch::TorchSwap& swap, const std::vector<fetch::Download>& downloads,
                                 const observe::Observation& seen, const fetch::Fetcher& fetcher,
                                 std::map<Digest, std::string>& fetched, std::map<std::string, Digest>& unpinned);

/// The true bytes of those of torch's files that another app or a cached wheel still has.
std::vector<FileEntry> find_sound_copies(const std::vector<FileRecord>& files, const python::Environment& env,
                                         const fetch::Cache& cache);

}  // namespace zludapack::operations
