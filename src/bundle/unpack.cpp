// Unpacking goes through a hidden folder inside the destination, so that moving into place never crosses drives.
// The tree is verified and synced there, and only then moved out, entry by entry. A run that finds the hidden folder
// alone starts afresh. One that finds some entries moved checks that they are this bundle's, and moves the rest.

#include <array>

#include "archive/brotli_index.hpp"
#include "bundle/reader.hpp"
#include "files/writing.hpp"
#include "platform/disk.hpp"
#include "platform/files.hpp"
#include "util/threads.hpp"

namespace zludapack {
namespace {

constexpr std::string_view kStaging = ".zludapack-unpack";
constexpr std::string_view kStagingLock = ".zludapack-unpack.lock";

bool holds_more_than_ours(const Path& folder) {
  const auto is_ours = [](const std::string& name) { return name == kStaging || name == kStagingLock; };
  return is_file(folder) || !std::ranges::all_of(list_folder(folder), is_ours);
}

Error not_empty(const Path& folder) {
  if (is_file(folder / kIndexName) && is_folder(folder / app_folder())) {
    return {Fault::Usage, "not-empty", folder.display() + " holds an app already",
            to_run({"zludapack", "update", folder.display()}, "bring it to its latest version with")
                .or_else("name a new or empty folder")};
  }
  return {Fault::Usage, "not-empty", folder.display() + " is not an empty folder",
          Fix("name a new or empty one")
              .or_else(to_run({"zludapack", "install", "ENV", "--from", "BUNDLE"}, "add ZLUDA to an existing Python"))};
}

/// What the bundle unpacks to, as far as can be told without reading it. Without a chunk list, its own size.
uint64_t least_room_for(const BundleFile& bundle) {
  uint64_t size = 0;
  // A damaged list is reported when the bundle is read.
  try_to([&] {
    const BrotliIndex index = read_brotli_index(*bundle.bytes).value_or(BrotliIndex());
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

}  // namespace zludapack
