#include "torch/swap.hpp"

#include <fmt/format.h>

#include <atomic>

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
    files.add(path, {content.size, row != nullptr ? python::parse_record_hash(row->hash) : std::nullopt, content.open});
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
  const std::string cuda = python::parse_torch_version(version != nullptr ? version->read() : "").cuda;
  if (cuda != catalog::kTorchCuda) refuse(cuda.empty() ? "a torch without CUDA" : "a torch for CUDA " + cuda);
}

}  // namespace

LaidOutWheel open_wanted_wheel(const Bytes& wheel, const std::string& name, const WantedWheel& wanted) {
  const FileSet files = with_promised_hashes(python::open_wheel(wheel, name));
  LaidOutWheel laid_out{name, wanted.package, python::lay_out_wheel(files, name)};
  require_wanted(files, name, wanted);
  return laid_out;
}

void stage_wheel(const LaidOutWheel& wheel, TreeWriter& writer, const RelPath& folder, Reporter& reporter) {
  std::vector<const FileEntry*> files;
  for (const auto& file : wheel.files) files.push_back(&file);
  // The largest first, so that no core is left alone with one at the end.
  std::ranges::stable_sort(files, std::greater(), [](const FileEntry* file) { return file->content.size / kMiB; });
  const uint64_t total = wheel.files.total_size();
  std::atomic<uint64_t> done = 0;
  // More threads than cores, since making a file also waits for the disk. A small wheel needs none.
  parallel_for(files.size(), total < kMiB ? 1 : 2 * default_jobs(), [&](size_t index) {
    const FileEntry& file = *files[index];
    writer.write(folder / file.path, [&](Sink& output) {
      const auto input = file.content.open();
      Sha256 hash(&output);
      for (auto block = input->next(); !block.empty(); block = input->next()) {
        check_interrupt();
        hash.write(block);
        reporter.progress({Phase::Unpack, wheel.package, done += block.size(), total});
      }
      if (hash.finish() != file.content.digest())
        throw bad_archive(fmt::format("\"{}\" does not match its RECORD", python::record_path(file.path)))
            .within(wheel.name);
    });
  });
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
