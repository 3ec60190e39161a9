#pragma once

#include <map>

#include "change/plan.hpp"
#include "change/tree.hpp"

namespace zludapack {

/// A tree on disk as it would be after some plans. A dry run works on this, by the rules of the real run.
class PlannedTree final : public Tree {
 public:
  explicit PlannedTree(const Roots& roots);

  void apply(const Plan& plan, size_t round);

  FileInfo inspect(const RelPath& path) const override;
  std::optional<std::string> spelling(const RelPath& path) const override;
  Strings names_in(const RelPath& folder) const override;
  Content content(const RelPath& path, uint64_t size) const override;
  /// Where its bytes are now.
  Path location(const RelPath& path) const override { return disk_.location(find(path).on_disk.value_or(path)); }

 private:
  /// With none of the three, nothing is there.
  struct Entry {
    std::optional<RelPath> on_disk;
    std::optional<Content> new_file;
    bool is_new_folder = false;
    std::string name;

    bool is_there() const { return on_disk || new_file || is_new_folder; }
  };

  Entry find(const RelPath& path) const;
  void set(const RelPath& path, Entry entry);
  void move(const RelPath& from, const RelPath& to);

  DiskTree disk_;
  std::map<std::string, Entry> changed_;  ///< by key
};

}  // namespace zludapack
