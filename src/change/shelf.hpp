#pragma once

// A shelf is a folder of what was unpacked for all of a user's apps: the SDKs, or the Pythons.
//
//   <version>/             one of them, which appears and goes by one rename
//   .lock                  held while anything here changes
//   .work/                 what is being made, and what has left; the next run clears what a killed one left
//   saved-by-zludapack/    what the user had added to one that was removed, or changed in one that was mended
//
// Beside the folder, `<its name>-<version>.listing` lists the files that were unpacked; see change/listing.hpp.

#include "change/ownership.hpp"

namespace zludapack {

/// Files that have just been written into a shelf's work folder, and synced.
struct NewTree {
  Path folder;
  std::vector<FileRecord> files;
};

/// Holds a shelf's lock and an empty work folder, and leaves neither behind.
class Shelf final : public Interface {
 public:
  Shelf(Disk& disk, const Path& folder, Reporter& reporter);
  ~Shelf() override;

  /// What is put into its `packages` and `new` counts as ours.
  Path work() const { return folder_ / ".work"; }
  /// Where that version is there already, it is mended round what the user has added.
  void put(const NewTree& tree, const std::string& version);
  /// Returns the size of what it removed.
  uint64_t remove(const std::string& version);

 private:
  void require_idle(const std::string& version) const;
  void take_out(const RelPath& path, std::string_view pile) const;
  void mend(const NewTree& tree, const std::string& version) const;
  void clear_work() const;

  Disk& disk_;
  Path folder_;
  Gate gate_;
  std::vector<Path> made_;
  std::unique_ptr<FileLock> lock_;
};

Strings versions_on_shelf(const Path& folder);
uint64_t size_on_shelf(const Path& folder, const std::string& version);
/// Whether every file of its listing is there. Without a listing, nothing says that one is not.
bool is_whole_on_shelf(const Path& folder, const std::string& version);

}  // namespace zludapack
