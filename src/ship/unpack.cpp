// Unpacking goes through a folder inside the destination, so that moving into place never crosses drives. The tree is
// verified and synced there, and only then moved out, entry by entry. The user can add files to what a killed run has
// left, so the next run sets that aside and gives it to the gate. What was moved out already, it only checks.
#include "ship/unpack.hpp"

#include <list>

#include "archive/brotli.hpp"
#include "change/gate.hpp"

namespace zludapack::ship {
namespace {

/// The other names that are ours start with this one.
constexpr std::string_view kStaging = ".zludapack-unpack";
constexpr std::string_view kStagingLock = ".zludapack-unpack.lock";
/// It has a numbered folder for each run that was killed.
constexpr std::string_view kLeftovers = ".zludapack-unpack.old";

Strings others_in(const Path& folder) {
  Strings names = is_file(folder) ? Strings() : list_folder(folder);
  // What was saved as an app was removed stays, when that is installed again.
  std::erase_if(names, [](const std::string& name) { return name.starts_with(kStaging) || name == kSavedFolder; });
  return names;
}

Error not_empty(const Path& folder) {
  if (is_file(folder / bundle::kIndexName) && is_folder(folder / bundle::app_folder())) {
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
uint64_t least_room_for(const bundle::BundleFile& bundle) {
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
  Unpacker(Disk& disk, const bundle::BundleFile& bundle, const Path& folder, unsigned jobs, Reporter& reporter)
      : disk_(disk), gate_(disk, folder, reporter), bundle_(bundle), folder_(folder), jobs_(jobs) {}

  bundle::BundleSummary run() {
    const bool is_resumed = is_half_unpacked(folder_);
    const auto lock = disk_.try_lock(folder_ / kStagingLock);
    if (!lock)
      throw Error(Fault::Busy, "locked", "another zludapack is unpacking into " + folder_.display(), "wait for it");
    in_place_ = others_in(folder_);
    if (!is_resumed) require_space({{folder_, least_room_for(bundle_)}}, work_);
    set_leftovers_aside();
    try {
      bundle::BundleSummary summary = extract();
      change::Trash leftovers{RelPath(std::string(kLeftovers))};
      for (const auto& run : killed_runs_) leftovers.parts[run] = {};
      gate_.clear(std::move(leftovers));
      move_out();
      return summary;
    } catch (...) {
      try_to_clean_up([&] { take_back(); });
      throw;
    }
  }

 private:
  void set_leftovers_aside() {
    if (inspect(staging_).kind != FileKind::Missing) {
      disk_.make_folder(leftovers_);
      int number = 1;
      while (inspect(leftovers_ / std::to_string(number)).kind != FileKind::Missing) ++number;
      disk_.rename(staging_, leftovers_ / std::to_string(number));
    }
    killed_runs_ = list_folder(leftovers_);
    // A run may have been killed while it took its own files back.
    gate_.clear({written_.folder});
  }

  bundle::BundleSummary extract() {
    disk_.make_folder(staging_);
    TreeWriter writer(disk_, staging_, jobs_);
    const auto add_file = [&](const RelPath& path, uint64_t size, Source& source) {
      if (is_in_place(path)) {
        if (!is_file(folder_ / path) || hash_file(folder_ / path) != sha256_of(source)) throw not_empty(folder_);
        return;
      }
      if (size >= 16 * kMiB) require_space({{folder_, size}}, work_ + ": " + path.name() + " alone");
      written_.parts[path.str()] = {.rule = change::Trash::Rule::Delete};
      write_in_place_of_leftovers(writer, path, size, source);
    };
    const auto add_folder = [&](const RelPath& path) {
      if (!is_in_place(path)) writer.add_folder(path);
    };
    auto summary = bundle::read_proven(bundle_, Phase::Unpack, jobs_, {add_folder, add_file}, gate_.reporter());
    writer.finish();
    return summary;
  }

  bool is_in_place(const RelPath& path) const {
    const std::string top = path.str().substr(0, path.str().find('/'));
    return std::ranges::any_of(in_place_, [&](const std::string& name) { return same_name(name, top); });
  }

  /// A leftover that is this file, or its start, goes at once, so that the disk never has to hold the tree twice.
  void write_in_place_of_leftovers(TreeWriter& writer, const RelPath& path, uint64_t size, Source& source) const {
    std::list<std::pair<Path, HashingSource>> starts;
    Source* through = &source;
    for (const auto& run : killed_runs_) {
      const Path file = leftovers_ / run / path;
      if (const FileInfo info = inspect(file); info.kind == FileKind::File)
        through = &starts.emplace_back(std::piecewise_construct, std::tie(file), std::tie(*through, info.size)).second;
    }
    writer.add(path, size, *through);
    for (auto& [file, start] : starts) {
      change::Evidence evidence;
      evidence.add({.path = path, .sha256 = start.finish()});
      gate_.drop(file, path.str(), evidence);
    }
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
    for (const auto& name : list_folder(staging_)) written_.parts.try_emplace(name, change::Trash::Part{name});
    gate_.clear(std::move(written_));
  }

  Disk& disk_;
  const change::Gate gate_;
  const bundle::BundleFile& bundle_;
  const Path folder_;
  const unsigned jobs_;
  const Path staging_ = folder_ / kStaging;
  const Path leftovers_ = folder_ / kLeftovers;
  const std::string work_ = "unpacking " + Path(bundle_.name).name();
  change::Trash written_{RelPath(std::string(kStaging))};
  Strings in_place_, killed_runs_, moved_;
};

}  // namespace

bool is_half_unpacked(const Path& folder) {
  // The lock goes last, so after a kill at the very end it is the only sign of an earlier run.
  return is_folder(folder) && !list_folder(folder, std::string(kStaging) + "*").empty();
}

void require_fit_to_unpack_into(const Path& folder) {
  if ((is_file(folder) || !others_in(folder).empty()) && !is_half_unpacked(folder)) throw not_empty(folder);
}

bundle::BundleSummary unpack_bundle(Disk& disk, const bundle::BundleFile& bundle, const Path& folder, unsigned jobs,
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

}  // namespace zludapack::ship
