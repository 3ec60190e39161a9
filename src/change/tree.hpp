// What is kept in `<env>/.zludapack`:
//
//   state.json           every install that `rollback` can step back through, and what they displaced
//   originals/           the displaced files
//   aside/               a folder for each replacement that can be undone; see replacement.hpp
//   app.json             in a shipped app, its name and key; see components/state.hpp
//   store/               by hash, a compressed copy of each file of each install, for `repair` and `rollback`
//   lock, work/, journal.json, committed.json    only during a change; see transaction.hpp and plan.hpp
//
// Paths are relative to the environment's root, but for those below `@app`, which stands for the app's folder.
#pragma once

#include <set>

#include "error/error.hpp"
#include "files/file_set.hpp"

namespace zludapack::change {

inline constexpr std::string_view kStateFolder = ".zludapack";
RelPath state_path(std::string_view name);
/// Whether it is the state's folder, or inside it.
bool is_private(const RelPath& path);
const RelPath& app_root();
/// Whether it is neither the state's, nor in the app's folder.
bool is_in_tree(const RelPath& path);
/// For messages: from the environment's root, or from the app's folder.
inline std::string display_name(const RelPath& path) { return path.below(app_root()).value_or(path).display(); }

struct Roots {
  Path env;
  std::string app;  ///< the way from `env` to the app's folder, such as ".."; empty if there is none

  Path of(const RelPath& path) const;
};

/// Nothing unless the folder is near enough to be the app's.
std::optional<std::string> way_to_app(const Path& env, const Path& app);
/// Throws unless `way_to_app` could have given it, or it is empty.
std::string checked_way_to_app(std::string way);

/// A file that was there before us.
struct Original {
  FileRecord file;
  RelPath kept_at;
  /// Its hash in the package manager's records when it was displaced, or empty.
  std::string recorded_hash;
};

/// What stands in a tree because of us.
struct Ledger {
  std::vector<FileRecord> files;
  std::vector<Original> originals;
  std::vector<RelPath> folders;  ///< those that we made

  /// Takes out what belongs at or below any of the paths, and returns it.
  Ledger extract(const std::vector<RelPath>& paths);
};

bool is_at_or_below(const RelPath& path, const std::vector<RelPath>& folders);

/// The refusal where a change of the user's is in the way, which `--force` then saves.
Error changed_by_user(const std::string& message);
Error damaged_state(const std::string& file, const std::string& problem);
/// Throws unless `read` accepts a text that is about to be stored, since nothing could open it later.
void require_readable(const std::function<void()>& read);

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

/// Packages by their normalised names, and the RECORDs by which they are known.
struct KnownPackages {
  std::set<std::string> names;
  std::set<Digest> records;

  /// Passes over all but a package's RECORD.
  void add(const RelPath& path, const std::optional<Digest>& sha256);
};

/// The packages of a tree that pip has put in or changed: those with a RECORD that is not known.
class UsersPackages {
 public:
  struct Package {
    std::string name;
    RelPath record;
    std::map<std::string, RelPath> files;  ///< by key: those that its RECORD lists
    std::set<std::string> tops;            ///< the entries of site-packages that they lie in
  };
  enum class Among { All, Known };

  UsersPackages() = default;
  UsersPackages(const Tree& tree, const KnownPackages& known, Among among);

  const std::vector<Package>& all() const { return packages_; }
  bool has(const std::string& name) const { return std::ranges::count(packages_, name, &Package::name) > 0; }
  /// The package that the path belongs to, or did before pip changed that package. Null if there is none.
  const Package* package_with(const RelPath& path) const;
  /// Whether pip may have changed or removed a known package's file at that path.
  bool excuse(const RelPath& path) const;

 private:
  std::vector<Package> packages_;
  /// The keys of what the other packages list. Read only if there is a user's package.
  std::set<std::string> listed_by_others_;
  bool has_replaced_package_ = false;
  bool has_lost_package_ = false;
};

}  // namespace zludapack::change
