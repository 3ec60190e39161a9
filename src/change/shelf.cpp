#include "change/shelf.hpp"

#include <fmt/format.h>

#include "change/listing.hpp"
#include "change/round.hpp"
#include "files/writing.hpp"
#include "util/version.hpp"

namespace zludapack {
namespace {

Path listing_path(const Path& shelf, const std::string& version) {
  return shelf.parent() / fmt::format("{}-{}.listing", shelf.name(), version);
}

/// Empty if the listing is missing or damaged.
std::vector<KnownFile> listed_files(const Path& shelf, const std::string& version) {
  Listing listing;
  try_to([&] { listing = parse_listing(read_file(listing_path(shelf, version), kMaxListingSize)); });
  return listing.new_files;
}

}  // namespace

Shelf::Shelf(Disk& disk, const Path& folder, Reporter& reporter)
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

Shelf::~Shelf() {
  try_to_clean_up([&] { clear_work(); });
  lock_.reset();
  for (auto made = made_.rbegin(); made != made_.rend(); ++made) try_to_clean_up([&] { disk_.remove_folder(*made); });
}

void Shelf::put(const NewTree& tree, const std::string& version) {
  const Path place = folder_ / version;
  Listing listing;
  for (const auto& [path, size, sha256] : tree.files)
    listing.new_files.push_back({RelPath(version) / path, size, inspect(tree.folder / path).modified, sha256});
  write_file(disk_, listing_path(folder_, version), bytes_of(format_listing(listing)));
  if (inspect(place).kind == FileKind::Folder) return mend(tree, version);
  if (inspect(place).kind != FileKind::Missing) take_out(RelPath(version), "old");
  disk_.rename(tree.folder, place);
  disk_.sync_folder(folder_);
}

uint64_t Shelf::remove(const std::string& version) {
  require_idle(version);
  const uint64_t size = size_on_shelf(folder_, version);
  // With no listing, nothing tells the maker's files from others, and the user has asked for this folder to go.
  take_out(RelPath(version), is_file(listing_path(folder_, version)) ? "old" : "asked");
  disk_.sync_folder(folder_);
  clear_work();
  disk_.remove_file(listing_path(folder_, version));
  return size;
}

void Shelf::require_idle(const std::string& version) const {
  std::vector<Path> programs;
  for (const Path& folder : {folder_ / version, locate(folder_ / version, "bin")}) {
    for (const auto& name : list_folder(folder, "*.dll")) programs.push_back(folder / name);
  }
  require_unused(programs, "close every app that runs on ZLUDA, and try again");
}

void Shelf::take_out(const RelPath& path, std::string_view pile) const {
  make_folders(disk_, (work() / pile / path).parent());
  disk_.rename(folder_ / path, work() / pile / path);
}

/// All that differs leaves first, so that it lacks a file, and is mended again, until this has ended.
void Shelf::mend(const NewTree& tree, const std::string& version) const {
  require_idle(version);
  std::vector<RelPath> lacking;
  for (const auto& file : tree.files) {
    const RelPath path = spelled(folder_, RelPath(version) / file.path);
    if (is_file(folder_ / path) && hash_file(folder_ / path) == file.sha256) continue;
    if (inspect(folder_ / path).kind != FileKind::Missing) take_out(path, "old");
    lacking.push_back(file.path);
  }
  for (const auto& path : lacking) {
    const Path target = locate(folder_ / version, path.str());
    make_folders(disk_, target.parent());
    disk_.rename(tree.folder / path, target);
    disk_.sync_folder(target.parent());
  }
}

void Shelf::clear_work() const {
  Remains remains{RelPath(work().name()), {{"old", {}}}};
  for (const char* name : {"packages", "new", "asked"}) remains.piles[name] = {.is_ours = true};
  for (const auto& version : list_folder(work() / "old")) {
    for (const auto& file : listed_files(folder_, version)) remains.evidence.add(file);
  }
  gate_.clear(std::move(remains));
}

Strings versions_on_shelf(const Path& folder) {
  Strings versions = list_folder(folder);
  std::erase_if(versions, [](const std::string& name) { return !is_version(name, 2) && !is_version(name, 3); });
  return versions;
}

uint64_t size_on_shelf(const Path& folder, const std::string& version) {
  return DiskTree({folder}).size_of(RelPath(version));
}

bool is_whole_on_shelf(const Path& folder, const std::string& version) {
  return std::ranges::all_of(listed_files(folder, version), [&](const KnownFile& file) {
    return is_bytecode(file.path.str()) || is_file(folder / file.path);
  });
}

}  // namespace zludapack
