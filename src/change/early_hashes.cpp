#include "change/early_hashes.hpp"

#include "platform/disk.hpp"
#include "util/threads.hpp"

namespace zludapack {

constexpr uint64_t kWorthHashingEarly = 16 * kMiB;

void EarlyHashes::remember(const std::vector<KnownFile>& files) {
  std::ranges::copy_if(files, std::back_inserter(remembered_),
                       [](const KnownFile& file) { return file.size >= kWorthHashingEarly; });
}

std::optional<Digest> EarlyHashes::recall(const FileInfo& info) const {
  // Only if no other has that size and time too.
  const auto is_it = [&](const KnownFile& file) { return file.is_untouched(info); };
  return std::ranges::count_if(remembered_, is_it) == 1 ? std::ranges::find_if(remembered_, is_it)->sha256
                                                        : std::nullopt;
}

void EarlyHashes::start(const std::vector<Path>& paths) {
  std::vector<Job> jobs;
  for (const auto& path : paths) {
    const FileInfo info = inspect(path);
    const bool is_new = !batches_.contains(path) && std::ranges::find(jobs, path, &Job::path) == jobs.end();
    if (info.size >= kWorthHashingEarly && is_new && !recall(info)) jobs.push_back({path, info, {}});
  }
  if (jobs.empty()) return;
  std::ranges::sort(jobs, std::greater{}, [](const Job& job) { return job.info.size; });
  const auto hash_all = [jobs]() mutable {
    parallel_for(jobs.size(), default_jobs(),
                 [&](size_t i) { try_to([&] { jobs[i].digest = hash_file(jobs[i].path); }); });
    return jobs;
  };
  const auto batch = std::async(std::launch::async, hash_all).share();
  for (const auto& job : jobs) batches_.emplace(job.path, batch);
}

std::optional<Digest> EarlyHashes::find(const Path& path, const FileInfo& now) const {
  const auto batch = batches_.find(path);
  if (batch == batches_.end()) return recall(now);
  const Job& job = *std::ranges::find(batch->second.get(), path, &Job::path);
  return job.info.size == now.size && job.info.modified == now.modified ? job.digest : recall(now);
}

}  // namespace zludapack
