#pragma once

// What is kept in `<env>/.zludapack`:
//
//   state.json           every install that `rollback` can step back through, and what they displaced
//   originals/           the displaced files
//   aside/               a folder for each replacement that can be undone; see replacement.hpp
//   app.json             in a shipped app, its name and key; see components/shipped_app.hpp
//   store/               by hash, a compressed copy of each file of each install, for `repair` and `rollback`
//   lock, work/, journal.json, committed.json    only during a change; see transaction.hpp and work.hpp
//
// Paths are relative to the environment's root, but for those below `@app`, which stands for the app's folder.

#include "error/error.hpp"
#include "files/file_set.hpp"

namespace zludapack {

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

Error damaged_state(const std::string& file, const std::string& problem);
/// Throws unless `read` accepts a text that is about to be stored, since nothing could open it later.
void require_readable(const std::function<void()>& read);

}  // namespace zludapack
