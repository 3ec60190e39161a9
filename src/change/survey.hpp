#pragma once

#include "change/component.hpp"
#include "change/early_hashes.hpp"
#include "change/tree.hpp"

namespace zludapack {

/// The files of a tree as they are now, each looked at and hashed once.
class Survey {
 public:
  Survey(const Tree& tree, Components components, EarlyHashes early = {})
      : tree_(tree), components_(std::move(components)), early_(std::move(early)) {}

  const Tree& tree() const { return tree_; }
  const Components& components() const { return components_; }

  /// The path as the tree spells it. Throws if it, or a folder on the way to it, is a link.
  RelPath place(const RelPath& path);
  Path location(const RelPath& path) { return tree_.location(place(path)); }
  FileKind kind(const RelPath& path) { return tree_.inspect(place(path)).kind; }
  /// Nothing if it is missing. Throws if it is not a plain file.
  std::optional<FileRecord> file(const RelPath& path);
  std::optional<FileRecord> file_if_plain(const RelPath& path) {
    return kind(path) == FileKind::File ? file(path) : std::nullopt;
  }
  /// One that `file` has found, with the size and time that it had before it was hashed.
  const KnownFile& known(const RelPath& path) { return files_.at(place(path)); }
  Content content_at(const FileRecord& file) const;
  /// Starts hashing these, ahead of `file`.
  void prefetch(const std::vector<RelPath>& paths);

  std::string recorded_hash(const RelPath& path) const { return components_.of(path).recorded_hash(path); }
  /// If so, `place` and `file` would throw.
  bool is_behind_link(const RelPath& path) const { return components_.of(path).is_behind_link(); }

 private:
  const Tree& tree_;
  Components components_;
  EarlyHashes early_;
  std::map<std::string, RelPath> places_;
  std::map<RelPath, KnownFile> files_;
};

}  // namespace zludapack
