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
  if (!arrival->is_worth_reading_early() || !try_to([&] { wheel = torch::open_wanted_wheel(arrival, name, wanted); }))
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

/// Any cached wheel will do, since only the file's own hash counts.
std::optional<Content> find_in_cache(const FileRecord& file, const fetch::Cache& cache) {
  std::optional<Content> found;
  for (const auto& entry : cache.entries()) {
    if (found || !entry.complete) continue;
    try_to([&] {
      const FileSet wheel = python::open_wheel(open_file(cache.file_of(entry.sha256)), entry.sha256.hex());
      const Content* content = wheel.find(RelPath(python::record_path(file.path)));
      if (content != nullptr && content->size == file.size && content->digest() == file.sha256) found = *content;
    });
  }
  return found;
}

}  // namespace

components::NewTorch fetch_torch(const torch::TorchSwap& swap, const std::vector<fetch::Download>& downloads,
                                 const observe::Observation& seen, const fetch::Fetcher& fetcher,
                                 std::map<Digest, std::string>& fetched) {
  std::vector<std::shared_ptr<fetch::Arrival>> arrivals;
  for (const auto& download : downloads) {
    fetched[fetch::require_trust(download).sha256.value()] = download.label;
    arrivals.push_back(std::make_shared<fetch::Arrival>(fetcher, download));
  }
  components::NewTorch torch{swap, seen.packages};
  if (swap.brings_torch()) {
    const catalog::Build* installed = seen.installed ? &seen.installed->build : nullptr;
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
  for (const auto& file : files) {
    const auto others = lenders.find(file);
    const auto content = others ? Content::of_file(*others, file.size) : find_in_cache(file, cache);
    if (content) copies.push_back({file.path, {file.size, file.sha256, content->open}});
  }
  return copies;
}

}  // namespace zludapack::operations
