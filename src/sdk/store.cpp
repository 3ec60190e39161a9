#include "sdk/store.hpp"

#include <fmt/format.h>

#include "base/interrupt.hpp"
#include "base/work_folder.hpp"
#include "change/listing.hpp"
#include "change/round.hpp"
#include "sdk/extract.hpp"
#include "sdk/installer.hpp"

namespace zludapack {
namespace {

Path listing_path(const Path& sdks_folder, const std::string& version) {
  return sdks_folder.parent() / fmt::format("sdk-{}.listing", version);
}

/// Empty if the listing is missing or damaged.
std::vector<KnownFile> listed_files(const Path& sdks_folder, const std::string& version) {
  Listing listing;
  try_to([&] { listing = parse_listing(read_file(listing_path(sdks_folder, version), kMaxListingSize)); });
  return listing.new_files;
}

/// Holds the lock and an empty work folder, and leaves neither behind.
class Store final : public Interface {
 public:
  Store(Disk& disk, const Path& folder, Reporter& reporter)
      : disk_(disk), folder_(folder), gate_(disk, folder, reporter) {
    // The folders are made each time, since the run that we wait for removes them if it fails.
    for (bool told = false;; told = true) {
      if (auto made = make_folders(disk, folder); !made.empty()) made_ = std::move(made);
      lock_ = disk.try_lock(folder / ".lock");
      if (lock_) break;
      if (!told) reporter.note("Waiting for another zludapack to finish with " + folder.display());
      pause_for(std::chrono::milliseconds(100));
    }
    clear_work();
    disk.make_folder(work());
  }

  ~Store() override {
    try_to([&] { clear_work(); });
    lock_.reset();
    for (auto made = made_.rbegin(); made != made_.rend(); ++made) try_to([&] { disk_.remove_folder(*made); });
  }

  Path work() const { return folder_ / ".work"; }

  void put(const ExtractedSdk& extracted, const std::string& version) {
    const Path sdk = folder_ / version;
    Listing listing;
    for (const auto& [path, size, sha256] : extracted.files)
      listing.new_files.push_back({RelPath(version) / path, size, inspect(extracted.folder / path).modified, sha256});
    publish_file(disk_, listing_of(version), bytes_of(format_listing(listing)));
    if (inspect(sdk).kind == FileKind::Folder) return mend(extracted, version);
    if (inspect(sdk).kind != FileKind::Missing) take_out(RelPath(version), "old");
    disk_.rename(extracted.folder, sdk);
    disk_.sync_folder(folder_);
  }

  void remove(const std::string& version) {
    require_idle(version);
    // With no listing, nothing tells AMD's files from others, and the user has asked for this folder to go.
    take_out(RelPath(version), is_file(listing_of(version)) ? "old" : "asked");
    disk_.sync_folder(folder_);
    clear_work();
    disk_.remove_file(listing_of(version));
  }

 private:
  Path listing_of(const std::string& version) const { return listing_path(folder_, version); }

  void require_idle(const std::string& version) const {
    std::vector<Path> programs;
    const Path bin = locate(folder_ / version, "bin");
    for (const auto& name : list_folder(bin, "*.dll")) programs.push_back(bin / name);
    require_unused(programs, "close every app that runs on ZLUDA, and try again");
  }

  void take_out(const RelPath& path, std::string_view pile) const {
    make_folders(disk_, (work() / pile / path).parent());
    disk_.rename(folder_ / path, work() / pile / path);
  }

  /// All that differs leaves first, so that an SDK lacks a file, and is mended again, until this has ended.
  void mend(const ExtractedSdk& extracted, const std::string& version) const {
    require_idle(version);
    std::vector<RelPath> lacking;
    for (const auto& file : extracted.files) {
      const RelPath path = spelled(folder_, RelPath(version) / file.path);
      if (is_file(folder_ / path) && hash_file(folder_ / path) == file.sha256) continue;
      if (inspect(folder_ / path).kind != FileKind::Missing) take_out(path, "old");
      lacking.push_back(file.path);
    }
    for (const auto& path : lacking) {
      const Path target = locate(folder_ / version, path.str());
      make_folders(disk_, target.parent());
      disk_.rename(extracted.folder / path, target);
      disk_.sync_folder(target.parent());
    }
  }

  void clear_work() const {
    Remains remains{RelPath(work().name()), {{"old", {}}}};
    for (const char* name : {"packages", "new", "asked"}) remains.piles[name] = {.is_ours = true};
    for (const auto& version : list_folder(work() / "old")) {
      for (const auto& file : listed_files(folder_, version)) remains.evidence.add(file);
    }
    gate_.clear(std::move(remains));
  }

  Disk& disk_;
  Path folder_;
  Gate gate_;
  std::vector<Path> made_;
  std::unique_ptr<FileLock> lock_;
};

uint64_t size_of_sdk(const Path& sdks_folder, const std::string& version) {
  return DiskTree({sdks_folder}).size_of(RelPath(version));
}

HipSdk add_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
               const SdkRelease* release) {
  Store store(disk, sdks_folder, reporter);
  const ExtractedSdk extracted = extract_sdk(disk, installer, store.work(), reporter);
  const auto staged = open_sdk(extracted.folder, "");
  if (!staged) throw unknown_layout("nothing in it tells its version").within(installer.display());
  const std::string version = staged->version.str();
  if (release != nullptr && release->version != staged->version) {
    throw unknown_layout(fmt::format("it holds version {}, not {}", version, release->version.str()))
        .within(installer.display());
  }
  const Path folder = sdks_folder / version;
  // What is there may hold kernels that the user copied in.
  if (open_sdk(folder, "") &&
      std::ranges::all_of(extracted.files, [&](const FileRecord& file) { return is_file(folder / file.path); })) {
    reporter.note(fmt::format("Kept the HIP SDK {} that is in {}", version, folder.display()));
  } else {
    store.put(extracted, version);
    reporter.note(fmt::format("Unpacked HIP SDK {} ({}) into {}", version,
                              format_size(size_of_sdk(sdks_folder, version)), folder.display()));
  }
  return {real_path(folder), staged->version, "zludapack"};
}

}  // namespace

HipSdk unpack_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
                  const SdkRelease* release) {
  try {
    return add_sdk(disk, installer, sdks_folder, reporter, release);
  } catch (const Error& error) {
    // The file is trusted, so getting it again would not help.
    if (error.fault() != Fault::BadData) throw;
    throw error.with_remedy(install_sdk_by_hand(release));
  }
}

bool is_unpacked_in(const HipSdk& sdk, const Path& sdks_folder) { return sdk.path.parent() == real_path(sdks_folder); }

bool has_lost_files(const HipSdk& sdk, const Path& sdks_folder) {
  return is_unpacked_in(sdk, sdks_folder) &&
         !std::ranges::all_of(listed_files(sdks_folder, sdk.path.name()),
                              [&](const KnownFile& file) { return is_file(sdks_folder / file.path); });
}

uint64_t remove_sdk(Disk& disk, const Path& sdks_folder, const std::string& version, Reporter& reporter) {
  if (!is_version(version, 2))
    throw usage_error(fmt::format("\"{}\" is not an SDK's version", version), "give two numbers, such as 6.4");
  Store store(disk, sdks_folder, reporter);
  Strings versions = list_folder(sdks_folder);
  std::erase_if(versions, [](const std::string& name) { return !is_version(name, 2); });
  if (!contains(versions, version)) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("there is no HIP SDK {} in {}", version, sdks_folder.display()),
                versions.empty() ? "if AMD's own installer put it on this PC, remove it in Windows' list of apps"
                                 : "give one that is there: " + join(versions, ", "));
  }
  const uint64_t size = size_of_sdk(sdks_folder, version);
  store.remove(version);
  return size;
}

}  // namespace zludapack
