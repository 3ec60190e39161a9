// zludapack deletes only what it can show may be had again. Every other file is the user's: if it has lost its place,
// it moves to `saved-by-zludapack` in the root, where nothing is ever deleted or overwritten.
#pragma once

#include <unordered_map>

#include "change/tree.hpp"
#include "files/writing.hpp"
#include "util/progress.hpp"

namespace zludapack::change {

/// What the gate adds to the name of a folder once nothing of the user's is left in it.
inline constexpr std::string_view kJudgedEnding = ".gone";
/// The file in the hook's folder where it notes that it has warned of the slow first run.
inline constexpr std::string_view kHookMarker = "announced.txt";

/// A file as it was once seen.
struct KnownFile {
  RelPath path;
  uint64_t size = 0;
  uint64_t modified = 0;  ///< 0 if it is not known
  std::optional<Digest> sha256;

  /// Good enough to report on a file or to move it, and never to delete it.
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

  /// Only the hash counts, since an edit can keep a file's size and time. Bytecode and the state's own files need none.
  bool covers(const std::string& path, const FileInfo& info, const std::function<Digest()>& hash) const;

 private:
  std::unordered_multimap<std::string, Digest> hashes_;
};

/// A folder that is to be deleted, and what is known of its contents.
struct Trash {
  enum class Rule {
    ByEvidence,
    Delete,  ///< it has never been where the user could change it
    Save,
  };
  struct Part {
    std::string origin;  ///< the path that it had; empty for a folder that is laid out as the root is
    Rule rule = Rule::ByEvidence;
  };
  RelPath folder;
  std::map<std::string, Part> parts;  ///< by path from `folder`; what is in none of them is the user's
  Evidence evidence;
};

/// Throws if a program holds any of the files. One that has loaded a DLL holds it under all of its names.
void require_unused(const std::vector<Path>& files, const Fix& fix = {});

/// The only way to delete in an environment, an SDK or a Python. No other code in this folder has a `Disk`.
class Gate {
 public:
  /// `kSavedFolder` is in `root`, unless `saves_in` names another folder on that drive.
  Gate(Disk& disk, const Path& root, Reporter& reporter, const std::optional<Path>& saves_in = std::nullopt)
      : disk_(disk), root_(root), saves_in_(saves_in.value_or(root)), reporter_(reporter) {}

  SafeDisk& disk() const { return disk_; }
  const Path& root() const { return root_; }
  Reporter& reporter() const { return reporter_; }
  /// Saves the user's files, deletes the rest, and returns the size of what it saved. If it is cut off, the next call
  /// for that folder goes on.
  uint64_t clear(Trash trash) const;
  /// Reports what `clear` would save in that tree.
  void preview(const Tree& tree, Trash trash) const;
  /// Deletes one file if the evidence covers it, and else leaves it.
  void drop(const Path& file, const std::string& path, const Evidence& evidence = {}) const;

 private:
  Disk& disk_;
  Path root_;
  Path saves_in_;
  Reporter& reporter_;
};

// What a replacement did, format 1. After the line "zludapack listing 1", each line is a word, a space and its value:
//
//   left, arrived, folder       a path
//   old, other, new             a size, a time, a SHA-256 or "-", and a path
//   package                     a name
//   record, old-record          a SHA-256

inline constexpr uint64_t kMaxListingSize = 256 * kMiB;

struct Listing {
  /// Each is a file or a whole folder.
  std::vector<RelPath> left;
  std::vector<RelPath> arrived;
  std::vector<RelPath> folders;  ///< those that were made for what arrived

  /// The files that left: those that can be had again, and those of which that was not shown.
  std::vector<KnownFile> old_files;
  std::vector<KnownFile> other_files;
  std::vector<KnownFile> new_files;

  /// The packages that left or arrived, with the RECORDs that arrived.
  KnownPackages packages;
  std::set<Digest> old_records;
};

std::string format_listing(const Listing& listing);
/// Throws unless it is one.
Listing parse_listing(std::string_view text);

}  // namespace zludapack::change
