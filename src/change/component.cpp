#include "change/component.hpp"

#include <fmt/format.h>

#include "util/threads.hpp"

namespace zludapack::change {
namespace {

class Bookkeeping final : public Component {
 public:
  bool claims(const RelPath& path) const override { return is_private(path); }
};

RelPath allowed_if(bool is_allowed, const RelPath& path) {
  if (!is_allowed) throw bad_archive(fmt::format("it names \"{}\", where zludapack never writes", path.str()));
  return path;
}

}  // namespace

const Component& Components::of(const RelPath& path) const {
  static const Bookkeeping bookkeeping;
  const auto found = std::ranges::find_if(list_, [&](const auto& component) { return component->claims(path); });
  return found == list_.end() ? bookkeeping : **found;
}

RelPath Components::writable_file(const RelPath& path) const { return allowed_if(of(path).claims(path), path); }

RelPath Components::writable_folder(const RelPath& folder) const {
  const auto has_use_for_it = [&](const auto& component) { return component->uses_folder(folder); };
  return allowed_if(is_private(folder) || std::ranges::any_of(list_, has_use_for_it), folder);
}

RelPath Components::movable(const RelPath& path) const {
  const auto may_move = [&](const auto& component) { return component->may_move(path); };
  return allowed_if(is_private(path) ? path.parent().has_value() : std::ranges::any_of(list_, may_move), path);
}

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

RelPath Survey::place(const RelPath& path) {
  if (const auto known = places_.find(path.key()); known != places_.end()) return known->second;
  const auto parent = path.parent();
  const auto in_parent = [&](const std::string& name) { return parent ? place(*parent) / name : RelPath(name); };
  const RelPath spelling = in_parent(tree_.spelling(in_parent(path.name())).value_or(path.name()));
  if (spelling != app_root() && tree_.inspect(spelling).kind == FileKind::Link) {
    const Path link = tree_.location(spelling);
    throw Error(Fault::Unsuitable, "linked-path",
                fmt::format("{} is a link to {}, and zludapack never writes through a link", link.display(),
                            real_path(link).display()),
                components_.of(path).way_round_link());
  }
  return places_.emplace(path.key(), spelling).first->second;
}

std::optional<FileRecord> Survey::file(const RelPath& path) {
  const RelPath spelling = place(path);
  const Path location = tree_.location(spelling);
  const FileInfo info = tree_.inspect(spelling);
  if (info.kind == FileKind::Missing) return std::nullopt;
  if (info.kind != FileKind::File) {
    throw Error(Fault::Unsuitable, "in-the-way", location.display() + " should be a file, and is not",
                "move it out of the environment");
  }
  if (!files_.contains(spelling)) {
    try {
      const auto known = early_.find(location, info);
      const Digest digest = known ? *known : tree_.content(spelling, info.size).digest();
      files_.emplace(spelling, KnownFile{spelling, info.size, info.modified, digest});
    } catch (const OsError& error) {
      // Opening a file is what makes a scanner remove it.
      if (error.cause() != OsCause::Antivirus || exists(location)) throw;
      return std::nullopt;
    }
  }
  return FileRecord{spelling, info.size, files_.at(spelling).sha256.value()};
}

Content Survey::content_at(const FileRecord& file) const {
  Content content = tree_.content(file.path, file.size);
  content.sha256 = file.sha256;
  return content;
}

void Survey::prefetch(const std::vector<RelPath>& paths) {
  std::vector<Path> on_disk;
  for (const auto& path : paths) {
    if (Path place = location(path); place.is_absolute()) on_disk.push_back(std::move(place));
  }
  early_.start(on_disk);
}

}  // namespace zludapack::change
