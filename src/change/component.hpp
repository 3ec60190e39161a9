#pragma once

#include <future>

#include "change/gate.hpp"
#include "python/record.hpp"

namespace zludapack::change {

/// How one file of a component is to be laid down.
struct Handling {
  bool optional = false;                    ///< the app starts without it
  bool withheld = false;                    ///< it has no use in the tree as that is now
  bool activates = false;                   ///< it sets the other files going, so it comes last and goes first
  std::optional<RelPath> keep_original_as;  ///< where the component looks for the file that it displaces
};

/// What an install left behind when its state was deleted.
struct Leftovers {
  std::vector<RelPath> files;
  std::vector<RelPath> folders;
};

enum class Owner { Us, PackageManager, User };

/// What is known about the files that can stand at one path.
struct PathHistory {
  std::vector<Digest> ours;
  std::optional<Digest> original;  ///< of the file that we displaced there
  std::string recorded_hash;       ///< the hash in the package manager's records, or empty

  Owner who_wrote(const Digest& found) const {
    if (contains(ours, found)) return Owner::Us;
    return found == original || python::record_hash(found) == recorded_hash ? Owner::PackageManager : Owner::User;
  }
};

/// How the changes to a component's files are put into words.
struct Description {
  std::string place;  ///< completes "Added 3 files"
  std::string_view noun = "file";
  bool lists_names = false;  ///< the user is always shown which files they are
  bool is_one_file = false;  ///< so its name says it all
  std::string turns_on;      ///< completes "Turned on", where writing the file does no more than that
};

/// One part of an install, as the planner and the transaction see it: rules about its paths.
class Component : public Interface {
 public:
  virtual Description describe(const RelPath& /*path*/) const { return {"of the app"}; }
  /// Where it may write files. A state or a journal is data, and no licence to write elsewhere.
  virtual bool claims(const RelPath& path) const = 0;
  /// Which folders it may make, and remove when they are empty.
  virtual bool uses_folder(const RelPath& folder) const { return claims(folder / "file"); }
  /// What it may set aside or bring in whole.
  virtual bool may_move(const RelPath& /*path*/) const { return false; }

  virtual Handling handling(const RelPath& /*path*/) const { return {}; }
  /// A folder in which nothing but the install's files may stay.
  virtual std::optional<RelPath> exclusive_folder() const { return std::nullopt; }
  /// Whether a file that the user has edited still does its job.
  virtual bool accepts(const Content& /*edited*/) const { return false; }
  /// Whether a file is of its own kind, whoever put it there.
  virtual bool recognises(const Content& /*file*/) const { return false; }
  virtual Leftovers leftovers() const { return {}; }

  /// The hash that the package manager's records give for the path, or empty.
  virtual std::string recorded_hash(const RelPath& /*path*/) const { return ""; }
  /// Whether a file that was displaced with that hash in RECORD still belongs there. In doubt, it does.
  virtual bool may_come_back(const RelPath& /*path*/, const std::string& /*recorded_hash*/) const { return true; }
  /// Whether a displaced file came from somewhere that still has it.
  virtual bool can_be_had_again(const Original& original) const {
    return python::record_hash(original.file.sha256) == original.recorded_hash;
  }
  /// How to get the displaced files again, if there is a way.
  virtual Fix way_to_get_originals() const { return {}; }

  /// Whether its place has become a link to a folder that others share.
  virtual bool is_behind_link() const { return false; }
  virtual Fix way_round_link() const { return "replace the link with a copy of what it points to"; }

  /// Folders of others that only its files have kept in being, innermost first. They go if they are empty.
  virtual std::vector<RelPath> folders_left_empty() const { return {}; }
};

class Components {
 public:
  explicit Components(std::vector<std::shared_ptr<const Component>> list) : list_(std::move(list)) {}

  /// The first that claims the path; one without rules if none does.
  const Component& of(const RelPath& path) const;
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }

  /// Each returns the path, or throws if no component may do that there.
  RelPath writable_file(const RelPath& path) const;
  RelPath writable_folder(const RelPath& folder) const;
  RelPath movable(const RelPath& path) const;

 private:
  std::vector<std::shared_ptr<const Component>> list_;
};

/// Hashes large files on all cores, in the background. The displaced files are most of the time that an install takes.
class EarlyHashes {
 public:
  void start(const std::vector<Path>& paths);
  /// Files that have just been written and checked, and keep their size and time wherever they move.
  void remember(const std::vector<KnownFile>& files);
  /// Waits for the hash. Nothing if the file was small or unreadable, or has changed since.
  std::optional<Digest> find(const Path& path, const FileInfo& now) const;

 private:
  std::optional<Digest> recall(const FileInfo& info) const;

  struct Job {
    Path path;
    FileInfo info;
    std::optional<Digest> digest;
  };
  std::map<Path, std::shared_future<std::vector<Job>>> batches_;
  std::vector<KnownFile> remembered_;
};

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

}  // namespace zludapack::change
