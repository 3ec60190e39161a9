// zludapack deletes only what it can show may be had again. Every other file is the user's: if it has lost its place,
// it moves to `saved-by-zludapack` in the root, where nothing is ever deleted or overwritten.
#pragma once

#include <map>
#include <unordered_map>

#include "change/tree.hpp"
#include "platform/disk.hpp"
#include "util/progress.hpp"

namespace zludapack {

inline constexpr std::string_view kSavedFolder = "saved-by-zludapack";
/// The file in the hook's folder where it notes that it has warned of the slow first run.
inline constexpr std::string_view kHookMarker = "announced.txt";

/// A file as it was once seen.
struct KnownFile {
  RelPath path;
  uint64_t size = 0;
  uint64_t modified = 0;  ///< 0 if it is not known
  std::optional<Digest> sha256;

  /// If so, it need not be hashed.
  bool is_untouched(const FileInfo& now) const { return modified != 0 && now.modified == modified && now.size == size; }
};

/// Python writes these anew whenever it likes.
bool is_bytecode(const std::string& path);

/// What shows that a file can be had again. Paths are those that the files had in the environment.
class Evidence {
 public:
  /// One without a hash shows nothing.
  void add(const KnownFile& file);
  void add(const std::vector<FileRecord>& files);
  /// A package's RECORD, which also answers for itself.
  void add_record(const RelPath& path, const std::string& text);

  /// Bytecode and the state's own files need no evidence. Without `hash`, it goes by size and time alone.
  bool covers(const std::string& path, const FileInfo& info, const std::function<Digest()>& hash = {}) const;

 private:
  std::unordered_multimap<std::string, KnownFile> files_;
};

/// What lies in a folder that is to be deleted.
struct Remains {
  struct Pile {
    std::string origin;    ///< the path that it had; empty for a folder that is laid out as the root is
    bool is_ours = false;  ///< it has never been where the user could change it
  };
  RelPath folder;
  std::map<std::string, Pile> piles;  ///< by path from `folder`; what is in none of them is the user's
  Evidence evidence;
};

/// A file of the user's among the remains, and its path in `kSavedFolder`. Both are from the root.
struct Rescue {
  std::string from;
  std::string to;
};

/// Whatever is not shown to be expendable, by the remains' evidence or by a RECORD among them or in the tree.
std::vector<Rescue> find_users_files(const Tree& tree, Remains remains);

/// The only way to delete in an environment or an SDK: the code round it has only a `SafeDisk`.
class Gate {
 public:
  Gate(Disk& disk, const Path& root, Reporter& reporter) : disk_(disk), root_(root), reporter_(reporter) {}

  SafeDisk& disk() const { return disk_; }
  /// Saves the user's files, and deletes the rest. If it is cut off, the next call for that folder goes on.
  void clear(Remains remains) const;
  /// Deletes one file if the evidence covers it, and else leaves it.
  void drop(const Path& file, const std::string& path, const Evidence& evidence = {}) const;

 private:
  Disk& disk_;
  Path root_;
  Reporter& reporter_;
};

}  // namespace zludapack
