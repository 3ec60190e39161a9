// A folder of what was unpacked for all of a user's apps: the SDKs, or the Pythons.
//
//   <version>/             one of them, which appears and goes by one rename
//   .lock                  held while anything here changes
//   .work/                 what is being made, and what has left; the next run clears what a killed one left
//   saved-by-zludapack/    what the user had added to one that was removed, or changed in one that was repaired
//
// Beside the folder, `<its name>-<version>.listing` lists the files that were unpacked, as `new`. It names the version
// as `left` if that stood there before it had a listing.
#pragma once

#include "change/gate.hpp"

namespace zludapack::change {

/// Files that have just been written into a store's work folder, and synced.
struct NewTree {
  Path folder;
  std::vector<FileRecord> files;
};

/// Holds the lock of the store at the gate's root, and an empty work folder, and leaves neither behind.
class SharedStore final : public Interface {
 public:
  explicit SharedStore(const Gate& gate);
  ~SharedStore() override;

  /// What is put into its `packages` and `new` counts as ours.
  Path work() const { return folder_ / ".work"; }
  /// Where that version is there already, it is repaired, and what the user has added stays.
  void put(const NewTree& tree, const std::string& version);
  /// Only records which files came with it.
  void list(const NewTree& tree, const std::string& version);
  /// What its listing does not cover is saved, which is everything if it has none. Returns the size of the rest.
  uint64_t remove(const std::string& version);

 private:
  void require_idle(const std::string& version) const;
  void take_out(const RelPath& path) const;
  void take_out_listing(const std::string& version) const;
  void repair(const NewTree& tree, const std::string& version) const;
  uint64_t clear_work() const;

  Gate gate_;
  SafeDisk& disk_ = gate_.disk();
  Path folder_ = gate_.root();
  std::vector<Path> made_;
  std::unique_ptr<FileLock> lock_;
};

Strings versions_in_store(const Path& folder);
uint64_t size_in_store(const Path& folder, const std::string& version);
/// Whether every file of its listing is there. Without a listing, nothing says that one is not.
bool is_whole_in_store(const Path& folder, const std::string& version);
/// A release that kept no listing kept no notes on its apps either, so nothing shows which apps use such a version.
bool has_unknown_users(const Path& folder, const std::string& version);

}  // namespace zludapack::change
