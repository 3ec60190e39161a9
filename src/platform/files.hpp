#pragma once

// Reading the file system. Whatever changes it for good goes through `Disk`.

#include "util/hash.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

/// `Link` is a symbolic link or a junction.
enum class FileKind { Missing, File, Folder, Link, Other };

struct FileInfo {
  FileKind kind = FileKind::Missing;
  uint64_t size = 0;
  uint64_t modified = 0;  ///< in the platform's own units
};

struct FolderEntry {
  std::string name;
  FileInfo info;
};

/// Describes the path itself, not what it links to.
FileInfo inspect(const Path& path);
/// In no particular order; empty if there is no such folder.
Strings names_in(const Path& folder);
/// An entry that cannot be looked at is of the kind `Other`.
std::vector<FolderEntry> read_folder(const Path& folder);
/// The name under which `folder` holds `name`, in whatever letter case.
std::optional<std::string> spelling_in(const Path& folder, const std::string& name);
Path absolute(const Path& path);
/// Absolute, with links and short names resolved. A missing path only becomes absolute.
Path real_path(const Path& path);
bool is_link_to(const Path& path, FileKind kind);
uint64_t hard_link_count(const Path& path);
Bytes open_file(const Path& path);

/// A file with no lasting name in the system's temporary folder. It is gone when the process is.
class ScratchFile : public RandomAccess {
 public:
  virtual void append(std::string_view bytes) = 0;
};

std::unique_ptr<ScratchFile> make_scratch_file();

/// These three follow links.
bool exists(const Path& path);
bool is_file(const Path& path);
bool is_folder(const Path& path);

/// The names in a folder that match a pattern, sorted.
Strings list_folder(const Path& folder, std::string_view glob = "*");
/// `relative` as it is spelled below `root`, as far as it exists. Windows trees keep their rules on Linux.
RelPath spelled(const Path& root, const RelPath& relative);
Path locate(const Path& root, std::string_view relative);

std::string read_file(const Path& path, uint64_t limit);
/// Decoded text, or nothing if there is no such file.
std::optional<std::string> read_text(const Path& path, uint64_t limit = 4 * kMiB);
Digest hash_file(const Path& path);
/// For paths that the user gave: throws a usage error unless it is a file.
void require_file(const Path& path, std::string_view what);

}  // namespace zludapack::inline platform
