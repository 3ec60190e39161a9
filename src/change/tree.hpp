#pragma once

#include "change/ledger.hpp"

namespace zludapack {

/// Anything but a folder. Its path is text, since users' files can have names that no `RelPath` allows.
struct TreeFile {
  std::string path;  ///< from the folder that was walked; empty if that was itself no folder
  FileInfo info;
};

/// The files that a plan is made for: an environment on disk, what a dry run makes of it, or a runtime being packed.
/// Paths are given as the tree spells them, but for the last part of one that `spelling` is asked about.
class Tree : public Interface {
 public:
  virtual FileInfo inspect(const RelPath& path) const = 0;
  virtual std::optional<std::string> spelling(const RelPath& path) const = 0;
  virtual Strings names_in(const RelPath& folder) const = 0;
  virtual Content content(const RelPath& path, uint64_t size) const = 0;
  virtual Path location(const RelPath& path) const = 0;

  /// All that is at or below the path. It follows no link, and throws if it cannot see everything.
  std::vector<TreeFile> walk(const RelPath& path) const;
  uint64_t size_of(const RelPath& path) const;
  /// These two take any letter case, and follow links.
  RelPath spelled(const RelPath& path) const;
  std::optional<std::string> read(const RelPath& path, uint64_t limit) const;
};

class DiskTree : public Tree {
 public:
  explicit DiskTree(Roots roots) : roots_(std::move(roots)) {}

  FileInfo inspect(const RelPath& path) const override { return zludapack::inspect(location(path)); }
  std::optional<std::string> spelling(const RelPath& path) const override {
    return path == app_root() ? path.str() : spelling_in(location(path).parent(), path.name());
  }
  Strings names_in(const RelPath& folder) const override { return list_folder(location(folder)); }
  Content content(const RelPath& path, uint64_t size) const override { return Content::of_file(location(path), size); }
  Path location(const RelPath& path) const override { return roots_.of(path); }

 private:
  Roots roots_;
};

/// A file set finds its files in any letter case.
class SetTree final : public Tree {
 public:
  explicit SetTree(const FileSet& files) : files_(files) {}

  FileInfo inspect(const RelPath& path) const override {
    if (const Content* file = files_.find(path)) return {FileKind::File, file->size};
    return {files_.first_inside(path) != nullptr ? FileKind::Folder : FileKind::Missing};
  }
  std::optional<std::string> spelling(const RelPath& path) const override { return path.name(); }
  Strings names_in(const RelPath& folder) const override;
  Content content(const RelPath& path, uint64_t /*size*/) const override { return *files_.find(path); }
  Path location(const RelPath& path) const override { return Path(path.str()); }

 private:
  const FileSet& files_;
};

/// Joins two parts of a path, of which either may be empty.
inline std::string joined_path(const std::string& head, const std::string& tail) {
  return head.empty() || tail.empty() ? head + tail : head + "/" + tail;
}

}  // namespace zludapack
