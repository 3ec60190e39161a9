#include "operations/new_torch.hpp"

#include "observe/shared_files.hpp"
#include "python/wheel.hpp"
#include "util/url.hpp"

namespace zludapack::operations {
namespace {

torch::LaidOutWheel open_soonest(const std::shared_ptr<fetch::Arrival>& arrival, const std::string& name,
                                 const torch::WantedWheel& wanted) {
  arrival->watch();
  torch::LaidOutWheel wheel;
  // Whatever is wrong with bytes that are not verified, the whole file has the last word.
  if (wanted.is_source || !arrival->is_worth_reading_early() ||
      !try_to([&] { wheel = torch::open_wanted_wheel(arrival, name, wanted); }))
    return torch::open_wanted_wheel(arrival->wait().bytes, name, wanted);
  arrival->stop_skipping_ahead();
  arrival->watch(false);
  wheel.arrival = arrival;
  return wheel;
}

uint64_t bytes_to_write(const components::NewTorch& torch) {
  uint64_t size = 0;
  for (const auto& wheel : torch.wheels) {
    for (const auto& [path, content] : wheel.files) {
      if (!content.sha256 || !torch.lenders.files.contains(*content.sha256)) size += content.size;
    }
  }
  return size;
}

/// Any cached wheel will do, since only the file's own hash counts. What it finds leaves `files`.
void take_from_cache(std::vector<FileRecord>& files, const fetch::Cache& cache, std::vector<FileEntry>& copies) {
  for (const auto& entry : cache.entries()) {
    if (files.empty() || !entry.complete) continue;
    try_to([&] {
      const FileSet wheel = python::open_wheel(open_file(cache.file_of(entry.sha256)), entry.sha256.hex());
      std::erase_if(files, [&](const FileRecord& file) {
        const Content* content = wheel.find(RelPath(python::record_path(file.path)));
        const bool is_it = content != nullptr && content->size == file.size && content->digest() == file.sha256;
        if (is_it) copies.push_back({file.path, {file.size, file.sha256, content->open}});
        return is_it;
      });
    });
  }
}

}  // namespace

components::NewTorch fetch_torch(const torch::TorchSwap& swap, const std::vector<fetch::Download>& downloads,
                                 const observe::Observation& seen, const fetch::Fetcher& fetcher,
                                 std::map<Digest, std::string>& fetched, std::map<std::string, Digest>& unpinned) {
  std::vector<std::shared_ptr<fetch::Arrival>> arrivals;
  arrivals.reserve(downloads.size());
  for (const auto& download : downloads) arrivals.push_back(std::make_shared<fetch::Arrival>(fetcher, download));
  components::NewTorch torch{swap, seen.packages};
  for (size_t i = 0; i < downloads.size(); ++i) {
    const auto promised = fetch::require_trust(downloads[i]).sha256;
    const Digest sha256 = promised ? *promised : arrivals[i]->wait().sha256;
    fetched[sha256] = downloads[i].label;
    if (!promised) unpinned[url_file_name(downloads[i].url)] = sha256;
  }
  if (swap.brings_torch()) {
    const catalog::Build* installed = seen.installed && seen.installed->build ? &*seen.installed->build : nullptr;
    torch.lenders = observe::find_other_torches(seen.env, observe::Reach::Link,
                                                seen.build_at_hand ? &*seen.build_at_hand : installed)
                        .lenders;
  }
  for (size_t i = 0; i < downloads.size(); ++i)
    torch.wheels.push_back(open_soonest(arrivals[i], url_file_name(downloads[i].url), swap.wheels[i]));
  require_space({{seen.env.root, bytes_to_write(torch)}}, "the new torch");
  return torch;
}

std::vector<FileEntry> find_sound_copies(const std::vector<FileRecord>& files, const python::Environment& env,
                                         const fetch::Cache& cache) {
  if (files.empty()) return {};
  const torch::Lenders lenders = observe::find_other_torches(env, observe::Reach::Copy).lenders;
  std::vector<FileEntry> copies;
  std::vector<FileRecord> rest;
  for (const auto& file : files) {
    const auto others = lenders.find(file);
    if (others) copies.push_back({file.path, {file.size, file.sha256, Content::of_file(*others, file.size).open}});
    if (!others) rest.push_back(file);
  }
  take_from_cache(rest, cache, copies);
  return copies;
}

}  // namespace zludapack::operations
