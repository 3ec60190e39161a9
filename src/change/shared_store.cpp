#include "change/shared_store.hpp"

#include <fmt/format.h>

#include "change/transaction.hpp"
#include "files/writing.hpp"
#include "util/version.hpp"

namespace zludapack::change {
namespace {

Path listing_path(const Path& store, const std::string& version) {
  return store.parent() / fmt::format("{}-{}.listing", store.name(), version);
}

/// Empty if it is missing or damaged.
Listing listing_of(const Path& store, const std::string& version) {
  Listing listing;
  try_to([&] { listing = parse_listing(read_file(listing_path(store, version), kMaxListingSize)); });
  return listing;
}

}  // namespace

SharedStore::SharedStore(const Gate& gate) : gate_(gate) {
  int losses = 0;
  for (bool told = false;; told = true) {
    // The run that we wait for removes the folders if it fails, and can do so at any moment.
    try {
      if (auto made = make_folders(disk_, folder_); !made.empty()) made_ = std::move(made);
      lock_ = disk_.try_lock(folder_ / ".lock");
    } catch (const OsError& error) {
      if (error.cause() != OsCause::NotFound || ++losses > 3) throw;
    }
    if (lock_) break;
    if (!told) gate.reporter().note("Waiting for another zludapack to finish with " + folder_.display());
    pause_for(std::chrono::milliseconds(100));
  }
  clear_work();
  disk_.make_folder(work());
}

SharedStore::~SharedStore() {
  try_to_clean_up([&] { clear_work(); });
  lock_.reset();
  for (auto made = made_.rbegin(); made != made_.rend(); ++made) try_to_clean_up([&] { disk_.remove_folder(*made); });
}

void SharedStore::put(const NewTree& tree, const std::string& version) {
  const Path place = folder_ / version;
  list(tree, version);
  if (inspect(place).kind == FileKind::Folder) return repair(tree, version);
  if (inspect(place).kind != FileKind::Missing) take_out(RelPath(version));
  disk_.rename(tree.folder, place);
  disk_.sync_folder(folder_);
}

void SharedStore::list(const NewTree& tree, const std::string& version) {
  Listing listing;
  if (is_folder(folder_ / version) && has_unknown_users(folder_, version)) listing.left = {RelPath(version)};
  for (const auto& [path, size, sha256] : tree.files)
    listing.new_files.push_back({RelPath(version) / path, size, 0, sha256});
  const std::string text = format_listing(listing);
  if (text == format_listing(listing_of(folder_, version))) return;
  TreeWriter writer(disk_, work() / "new/listing", 1);
  writer.write(RelPath("new"), [&](Sink& sink) { sink.write(text); });
  writer.finish();
  take_out_listing(version);
  disk_.rename(work() / "new/listing/new", listing_path(folder_, version));
  disk_.sync_folder(folder_.parent());
}

uint64_t SharedStore::remove(const std::string& version) {
  require_idle(version);
  const uint64_t size = size_in_store(folder_, version);
  take_out(RelPath(version));
  disk_.sync_folder(folder_);
  const uint64_t saved = clear_work();
  take_out_listing(version);
  return size - std::min(saved, size);
}

void SharedStore::require_idle(const std::string& version) const {
  std::vector<Path> programs;
  for (const Path& folder : {folder_ / version, locate(folder_ / version, "bin")}) {
    for (const auto& name : list_folder(folder, "*.dll")) programs.push_back(folder / name);
  }
  require_unused(programs, "close every app that runs on ZLUDA, and try again");
}

void SharedStore::take_out(const RelPath& path) const {
  make_folders(disk_, (work() / "old" / path).parent());
  disk_.rename(folder_ / path, work() / "old" / path);
}

void SharedStore::take_out_listing(const std::string& version) const {
  if (!is_file(listing_path(folder_, version))) return;
  make_folders(disk_, work() / "new/listing");
  disk_.rename(listing_path(folder_, version), work() / "new/listing/old");
}

/// All that differs leaves first, so that it lacks a file, and is repaired again, until this has ended.
void SharedStore::repair(const NewTree& tree, const std::string& version) const {
  require_idle(version);
  std::vector<RelPath> lacking;
  for (const auto& file : tree.files) {
    const RelPath path = spelled(folder_, RelPath(version) / file.path);
    if (is_file(folder_ / path) && hash_file(folder_ / path) == file.sha256) continue;
    if (inspect(folder_ / path).kind != FileKind::Missing) take_out(path);
    lacking.push_back(file.path);
  }
  for (const auto& path : lacking) {
    const Path target = locate(folder_ / version, path.str());
    make_folders(disk_, target.parent());
    disk_.rename(tree.folder / path, target);
    disk_.sync_folder(target.parent());
  }
}

uint64_t SharedStore::clear_work() const {
  Trash trash{RelPath(work().name()), {{"old", {}}}};
  for (const char* name : {"packages", "new"}) trash.parts[name] = {.rule = Trash::Rule::Delete};
  for (const auto& version : list_folder(work() / "old")) {
    for (const auto& file : listing_of(folder_, version).new_files) trash.evidence.add(file);
  }
  return gate_.clear(std::move(trash));
}

Strings versions_in_store(const Path& folder) {
  Strings versions = list_folder(folder);
  std::erase_if(versions, [](const std::string& name) { return !is_version(name, 2) && !is_version(name, 3); });
  return versions;
}

uint64_t size_in_store(const Path& folder, const std::string& version) {
  return DiskTree({folder}).size_of(RelPath(version));
}

bool is_whole_in_store(const Path& folder, const std::string& version) {
  return std::ranges::all_of(listing_of(folder, version).new_files, [&](const KnownFile& file) {
    return is_bytecode(file.path.str()) || is_file(folder / file.path);
  });
}

bool has_unknown_users(const Path& folder, const std::string& version) {
  const Listing listing = listing_of(folder, version);
  return listing.new_files.empty() || !listing.left.empty();
}

}  // namespace zludapack::change
