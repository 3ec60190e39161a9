#include "torch/swap.hpp"

#include <fmt/format.h>

#include <queue>
#include <utility>

#include "python/requirement.hpp"
#include "python/wheel.hpp"

namespace zludapack::torch {
namespace {

/// Gives each file the hash that RECORD promises, so that the wheel can be laid out before any of it is inflated.
FileSet with_promised_hashes(const FileSet& wheel) {
  python::Record record;
  for (const auto& [path, content] : wheel) {
    if (path.name() == "RECORD" && matches_glob("*.dist-info/RECORD", path.str()) &&
        content.size <= python::Record::kMaxSize)
      record = python::Record(content.read());
  }
  FileSet files;
  for (const auto& [path, content] : wheel) {
    const python::RecordRow* row = record.find(path.str());
    Content promised = content;
    if (row != nullptr) promised.sha256 = python::parse_record_hash(row->hash);
    files.add(path, std::move(promised));
  }
  return files;
}

/// An index can serve any file under any name, and give that file's hash.
void require_wanted(const FileSet& wheel, const std::string& name, const WantedWheel& wanted) {
  const auto refuse = [&](const std::string& inside) {
    throw Error(
        Fault::BadData, "wrong-wheel", fmt::format("{} holds {}", name, inside),
        to_pass("the index serves another file under that name, so name another index with", {"--torch-index", "URL"}));
  };
  const python::WheelMetadata metadata = python::read_metadata(wheel);
  if (python::normalise_package(metadata.name) != wanted.package ||
      python::PackageVersion::parse(metadata.version) != python::PackageVersion::parse(wanted.version))
    refuse(metadata.name.empty() ? "no package" : metadata.name + " " + metadata.version);
  if (wanted.package != "torch") return;
  const Content* version = wheel.find(RelPath("torch/version.py"));
  const python::TorchBuild build = python::parse_torch_version(version != nullptr ? version->read() : "");
  const python::TorchBuild inside{.cuda = build.cuda, .hip = build.hip};
  if (inside.kind() != python::build_of_label(wanted.version).value_or(build).kind())
    refuse(inside.cuda.empty() && inside.hip.empty() ? "a torch for the CPU" : "a torch for " + inside.kind());
}

/// Hands out a wheel's files: the largest that has begun to arrive, so that no core is left alone with one at the end.
class FileQueue {
 public:
  explicit FileQueue(const LaidOutWheel& wheel) : arrival_(wheel.arrival.get()) {
    for (const auto& file : wheel.files) coming_.push_back(&file);
    std::ranges::sort(coming_, std::greater(), [](const FileEntry* file) { return file->content.position; });
  }

  const FileEntry& take() {
    const std::scoped_lock lock(mutex_);
    const uint64_t arrived = arrival_ != nullptr ? arrival_->arrived() : UINT64_MAX;
    for (; !coming_.empty() && (begun_.empty() || coming_.back()->content.position < arrived); coming_.pop_back())
      begun_.emplace(coming_.back()->content.size / kMiB, coming_.size(), coming_.back());
    const FileEntry* file = std::get<const FileEntry*>(begun_.top());
    begun_.pop();
    return *file;
  }

 private:
  const fetch::Arrival* arrival_;
  std::mutex mutex_;
  std::vector<const FileEntry*> coming_;  ///< the next is last
  std::priority_queue<std::tuple<uint64_t, size_t, const FileEntry*>> begun_;
};

void unpack(const LaidOutWheel& wheel, const Lenders& lenders, TreeWriter& writer, const RelPath& folder,
            Reporter& reporter) {
  const uint64_t total = wheel.files.total_size();
  std::atomic<uint64_t> done = 0;
  const auto advance = [&](uint64_t bytes) {
    done += bytes;
    // There is one line for progress, and the download is what the user waits for.
    if (!wheel.arrival || wheel.arrival->has_ended())
      reporter.progress({Phase::Unpack, wheel.wanted.package, done, total});
  };
  const auto lay_down = [&](const FileEntry& file) {
    const Digest digest = file.content.digest();
    const auto others = lenders.find({file.path, file.content.size, digest});
    if (others && writer.link(folder / file.path, *others)) return advance(file.content.size);
    writer.write(folder / file.path, [&](Sink& output) {
      const auto input = file.content.open();
      Sha256 hash(&output);
      for (auto block = input->next(); !block.empty(); block = input->next()) {
        check_interrupt();
        hash.write(block);
        advance(block.size());
      }
      if (hash.finish() != digest)
        throw bad_archive(fmt::format("\"{}\" does not match its RECORD", python::record_path(file.path)))
            .within(wheel.name);
    });
  };
  FileQueue queue(wheel);
  std::atomic<bool> has_failed = false;
  // More threads than cores, since making a file also waits for the disk. A small wheel needs none.
  parallel_for(wheel.files.size(), total < kMiB ? 1 : 2 * default_jobs(), [&](size_t /*index*/) {
    // After one has failed, the others must not wait for the rest of the download.
    const StopSignal signal(has_failed);
    try {
      if (!has_failed) lay_down(queue.take());
    } catch (...) {
      if (!has_failed.exchange(true)) throw;
    }
  });
}

/// A hash that RECORD does not give would come from reading the file again, which shows nothing.
bool have_same_hashes(const FileSet& early, const FileSet& verified) {
  auto other = verified.begin();
  for (const auto& [path, content] : early) {
    if (other == verified.end() || !content.sha256 || content.sha256 != (*other).content.sha256 ||
        path != (*other).path)
      return false;
    ++other;
  }
  return other == verified.end();
}

}  // namespace

LaidOutWheel open_wanted_wheel(const Bytes& wheel, const std::string& name, const WantedWheel& wanted) {
  const FileSet files = with_promised_hashes(python::open_wheel(wheel, name));
  LaidOutWheel laid_out{name, wanted, python::lay_out_wheel(files, name)};
  require_wanted(files, name, wanted);
  return laid_out;
}

bool stage_wheel(LaidOutWheel& wheel, const Lenders& lenders, TreeWriter& writer, const RelPath& folder,
                 Reporter& reporter) {
  if (!wheel.arrival) {
    unpack(wheel, lenders, writer, folder, reporter);
    return true;
  }
  wheel.arrival->watch();
  const auto failure = failure_of([&] { unpack(wheel, lenders, writer, folder, reporter); });
  if (failure && failure->fault() != Fault::BadData) throw Error(*failure);
  const Bytes verified = wheel.arrival->wait().bytes;
  if (!failure && wheel.arrival->has_read_verified_file()) {
    wheel.arrival.reset();
    return true;
  }
  // Each file has matched the hash that it was promised. That counts only if the verified wheel promises the same.
  const LaidOutWheel early = std::exchange(wheel, open_wanted_wheel(verified, wheel.name, wheel.wanted));
  return !failure && have_same_hashes(early.files, wheel.files);
}

std::vector<RelPath> fewest_moves(const std::vector<FileRecord>& files, const Path& root,
                                  const std::vector<RelPath>& leaving) {
  std::map<std::string, FileKind> kinds;
  for (const auto& path : leaving) kinds[path.key()] = FileKind::Missing;
  const auto kind_of = [&](const RelPath& path) {
    const auto [at, is_new] = kinds.try_emplace(path.key());
    if (is_new) at->second = inspect(locate(root, path.str())).kind;
    return at->second;
  };
  const auto mover_of = [&](const RelPath& file) {
    if (!file.below(python::bundled_site_packages())) return file;
    const std::string& text = file.str();
    for (size_t end = python::bundled_site_packages().str().size();
         (end = text.find('/', end + 1)) != std::string::npos;) {
      RelPath folder(text.substr(0, end));
      if (kind_of(folder) != FileKind::Folder) return folder;
    }
    return file;
  };

  std::vector<RelPath> moves;
  std::set<std::string> seen;
  for (const auto& file : files) {
    const RelPath path = mover_of(file.path);
    if (seen.insert(path.key()).second) moves.push_back(path);
  }
  return moves;
}

}  // namespace zludapack::torch
