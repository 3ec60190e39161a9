// Unpacking goes through a hidden folder inside the destination, so that moving into place never crosses drives.
// The tree is verified and synced there, and only then moved out, entry by entry. A run that finds the hidden folder
// alone starts afresh. One that finds some entries moved checks that they are this bundle's, and moves the rest.
#include "bundle/reader.hpp"

#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "archive/brotli.hpp"
#include "archive/parts.hpp"
#include "fetch/trust.hpp"

namespace zludapack::bundle {
namespace {

class HashingSource final : public Source {
 public:
  explicit HashingSource(Source& source) : source_(source) {}
  std::string_view next() override {
    if (rest_.empty()) rest_ = source_.next();
    // A whole chunk at once would leave whoever writes it idle during the hashing, and the reverse.
    const auto block = rest_.substr(0, kMiB);
    rest_.remove_prefix(block.size());
    hash_.write(block);
    return block;
  }
  Digest finish() {
    while (!next().empty()) {
    }
    return hash_.finish();
  }

 private:
  Source& source_;
  std::string_view rest_;
  Sha256 hash_;
};

/// Reports how much of a file has been read.
class Watched final : public RandomAccess {
 public:
  Watched(Bytes bytes, Phase phase, std::string label, Reporter& reporter)
      : bytes_(std::move(bytes)), phase_(phase), label_(std::move(label)), reporter_(reporter) {}
  uint64_t size() const override { return bytes_->size(); }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    reporter_.progress({phase_, label_, std::min(read_ += buffer.size(), size()), size()});
    return bytes_->read_at(offset, buffer);
  }

 private:
  Bytes bytes_;
  Phase phase_;
  std::string label_;
  Reporter& reporter_;
  mutable std::atomic<uint64_t> read_ = 0;
};

/// The messages name the first part, and the fault can be in any.
template <typename Check>
void check_as_whole(const std::string& name, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    if (!archive::is_part(Path(name)) || (error.code() != "hash-mismatch" && error.code() != "bad-archive")) throw;
    throw error.with_fix(to_run({"zludapack", "verify", "SHA256SUMS"},
                                "this is about all of the parts joined; to see if one is missing or damaged, run"));
  }
}

void compare(std::vector<FileRecord> found, std::vector<FileRecord>& listed) {
  std::ranges::sort(found, {}, &FileRecord::path);
  std::ranges::sort(listed, {}, &FileRecord::path);
  const auto [in_bundle, in_index] = std::ranges::mismatch(found, listed);
  if (in_bundle == found.end() && in_index == listed.end()) return;
  if (in_index == listed.end() || (in_bundle != found.end() && in_bundle->path < in_index->path)) {
    throw bad_archive(fmt::format("it holds \"{}\", which its zludapack.json does not list", in_bundle->path.str()));
  }
  const bool is_there = in_bundle != found.end() && in_bundle->path == in_index->path;
  throw bad_archive(
      fmt::format("\"{}\" {}", in_index->path.str(),
                  is_there ? "does not match its zludapack.json" : "is in its zludapack.json, but is missing"));
}

constexpr std::string_view kStaging = ".zludapack-unpack";
constexpr std::string_view kStagingLock = ".zludapack-unpack.lock";

Strings others_in(const Path& folder) {
  Strings names = is_file(folder) ? Strings() : list_folder(folder);
  // What was saved as an app was removed stays, when that is installed again.
  std::erase_if(
      names, [](const std::string& name) { return name == kStaging || name == kStagingLock || name == kSavedFolder; });
  return names;
}

bool holds_more_than_ours(const Path& folder) { return is_file(folder) || !others_in(folder).empty(); }

Error not_empty(const Path& folder) {
  if (is_file(folder / kIndexName) && is_folder(folder / app_folder())) {
    return {Fault::Usage, "not-empty", folder.display() + " holds an app already",
            to_run({"zludapack", "update", folder.display()}, "bring it to its latest version with")
                .or_else("name a new or empty folder")};
  }
  const Strings others = others_in(folder);
  return {Fault::Usage, "not-empty",
          folder.display() + " is not an empty folder" + (others.empty() ? "" : ": it holds " + join_some(others)),
          Fix("name a new or empty one")
              .or_else(to_run({"zludapack", "install", "ENV", "--from", "BUNDLE"}, "add ZLUDA to an existing Python"))};
}

/// What the bundle unpacks to, as far as can be told without reading it. Without a chunk list, its own size.
uint64_t least_room_for(const BundleFile& bundle) {
  uint64_t size = 0;
  // A damaged list is reported when the bundle is read.
  try_to([&] {
    const archive::BrotliIndex index = archive::read_brotli_index(*bundle.bytes).value_or(archive::BrotliIndex());
    for (const auto& chunk : index.chunks) size += chunk.plain_size;
  });
  return std::max(size, bundle.bytes->size());
}

class Unpacker {
 public:
  Unpacker(Disk& disk, const BundleFile& bundle, const Path& folder, unsigned jobs, Reporter& reporter)
      : disk_(disk), bundle_(bundle), folder_(folder), staging_(folder / kStaging), jobs_(jobs), reporter_(reporter) {}

  BundleSummary run() {
    const auto lock = disk_.try_lock(folder_ / kStagingLock);
    if (!lock)
      throw Error(Fault::Busy, "locked", "another zludapack is unpacking into " + folder_.display(), "wait for it");
    if (holds_more_than_ours(folder_)) return finish_earlier_run();
    try {
      BundleSummary summary = extract();
      move_out();
      return summary;
    } catch (...) {
      try_to_clean_up([&] { take_back(); });
      throw;
    }
  }

 private:
  BundleSummary extract() {
    remove_tree(disk_, staging_);
    const std::string work = "unpacking " + Path(bundle_.name).name();
    require_space({{folder_, least_room_for(bundle_)}}, work);
    disk_.make_folder(staging_);
    TreeWriter writer(disk_, staging_, jobs_);
    const auto add_file = [&](const RelPath& path, uint64_t size, Source& source) {
      if (size >= 16 * kMiB) require_space({{folder_, size}}, work + ": " + path.name() + " alone");
      writer.add(path, size, source);
    };
    const auto add_folder = [&](const RelPath& path) { writer.add_folder(path); };
    BundleSummary summary = read_proven(bundle_, Phase::Unpack, jobs_, {add_folder, add_file}, reporter_);
    writer.finish();
    return summary;
  }

  BundleSummary finish_earlier_run() {
    const auto require_unpacked = [&](const RelPath& path, uint64_t /*size*/, Source& source) {
      const Path file = is_file(staging_ / path) ? staging_ / path : folder_ / path;
      if (!is_file(file) || hash_file(file) != sha256_of(source)) throw not_empty(folder_);
    };
    if (!contains(std::array{FileKind::Folder, FileKind::Missing}, inspect(staging_).kind)) throw not_empty(folder_);
    BundleSummary summary = read_proven(bundle_, Phase::Verify, jobs_, {.file = require_unpacked}, reporter_);
    move_out();
    return summary;
  }

  void move_out() {
    for (const auto& name : list_folder(staging_)) {
      disk_.rename(staging_ / name, folder_ / name);
      moved_.push_back(name);
    }
    disk_.sync_folder(folder_);
    disk_.remove_folder(staging_);
  }

  /// Nothing is deleted until all is hidden again, so that a kill here too leaves what the next run can go on from.
  void take_back() {
    const InterruptShield shield;
    for (const auto& name : moved_) disk_.rename(folder_ / name, staging_ / name);
    remove_tree(disk_, staging_);
  }

  Disk& disk_;
  const BundleFile& bundle_;
  Path folder_;
  Path staging_;
  unsigned jobs_;
  Reporter& reporter_;
  Strings moved_;
};

}  // namespace

BundleFile open_bundle(const Path& path, const std::optional<Digest>& sha256) {
  BundleFile bundle{archive::open_joined(path, "the file"), path.display(), sha256.has_value()};
  if (sha256) check_as_whole(bundle.name, [&] { fetch::require_hash(bundle.bytes, *sha256, bundle.name); });
  return bundle;
}

BundleSummary read_bundle(const BundleFile& bundle, unsigned jobs, const archive::ArchiveVisitor& visitor) {
  BundleSummary summary;
  std::vector<FileRecord> found;
  Bytes index;
  const auto visit = [&](const RelPath& path, uint64_t size, Source& source) {
    if (path.str() == kIndexName) {
      if (size > kMaxIndexSize) throw past_limit("its zludapack.json is larger than the limit of 128 MiB");
      index = bytes_of(read_all(source, size, kIndexName));
      if (visitor.file) visitor.file(path, size, *stream_of(index));
      return;
    }
    HashingSource hashing(source);
    if (visitor.file) visitor.file(path, size, hashing);
    found.push_back({path, size, hashing.finish()});
    summary.size += size;
  };
  check_as_whole(bundle.name, [&] {
    archive::read_archive(bundle.bytes, bundle.name, archive::kBundleLimits, jobs, {visitor.folder, visit});
  });
  summary.files = found.size();
  if (!index) return summary;
  try {
    const std::string text = std::exchange(index, nullptr)->read(0, kMaxIndexSize);
    summary.index = parse_index(text);
    compare(std::move(found), summary.index->files);
  } catch (const Error& error) {
    throw error.within(bundle.name);
  }
  return summary;
}

BundleSummary read_proven(const BundleFile& bundle, Phase phase, unsigned jobs, const archive::ArchiveVisitor& visitor,
                          Reporter& reporter) {
  const auto watched = std::make_shared<Watched>(bundle.bytes, phase, Path(bundle.name).name(), reporter);
  BundleSummary summary = read_bundle({watched, bundle.name}, jobs, visitor);
  if (bundle.confirm) bundle.confirm();
  if (summary.index || bundle.is_trusted) return summary;
  if (bundle.is_pinned && bundle.is_pinned(sha256_of(*stream_of(bundle.bytes)))) return summary;
  throw lacks_hash(bundle.name);
}

BundleSummary verify_bundle(const BundleFile& bundle, unsigned jobs, Reporter& reporter) {
  return read_proven(bundle, Phase::Verify, jobs, {}, reporter);
}

Error lacks_hash(const std::string& name) {
  return fetch::unverified(
      name, "has no zludapack.json and matches no pinned hash",
      to_pass("if you trust its publisher, pass the SHA-256 that they give with", {"--sha256", "HASH"}));
}

bool is_half_unpacked(const Path& folder) {
  // The lock goes last, so after a kill at the very end it is the only sign of an earlier run.
  return inspect(folder / kStaging).kind == FileKind::Folder || is_file(folder / kStagingLock);
}

void require_fit_to_unpack_into(const Path& folder) {
  if (holds_more_than_ours(folder) && !is_half_unpacked(folder)) throw not_empty(folder);
}

BundleSummary unpack_bundle(Disk& disk, const BundleFile& bundle, const Path& folder, unsigned jobs,
                            Reporter& reporter) {
  require_fit_to_unpack_into(folder);
  const auto made = make_folders(disk, folder);
  try {
    return Unpacker(disk, bundle, folder, jobs, reporter).run();
  } catch (...) {
    for (auto at = made.rbegin(); at != made.rend(); ++at) try_to_clean_up([&] { disk.remove_folder(*at); });
    throw;
  }
}

}  // namespace zludapack::bundle
