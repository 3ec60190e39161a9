#pragma once

// Taking files out of a runtime, so that pip's records stay true.

#include <set>

#include "catalog/shipping.hpp"
#include "files/file_set.hpp"
#include "util/progress.hpp"

namespace zludapack::pack {

/// Removes the files, and their rows from the RECORD of whichever package has them.
void leave_out(FileSet& files, const std::vector<RelPath>& paths);

/// Removes a package as `pip uninstall` would, or throws if it has no RECORD. Returns the names of the `.dist-info`
/// folders that it had.
Strings remove_package(FileSet& files, const std::string& package);

/// The `.dist-info` folder whose RECORD lists the path.
std::optional<std::string> package_listing(const FileSet& files, const RelPath& path);

/// `--exclude-files`. A pattern without a slash matches a name in any folder, and a folder takes all that it holds.
class Exclusions {
 public:
  explicit Exclusions(const Strings& patterns);
  void apply(FileSet& files);
  bool excludes(const RelPath& path, bool by_its_folders = true);
  /// Whether a pattern spells out a path inside that folder.
  bool reaches_into(const RelPath& folder) const;
  void warn_of_idle_rules(Reporter& reporter) const;

 private:
  struct Rule {
    std::string pattern;
    std::string glob;
    bool is_anchored;
    bool matched = false;
  };

  std::vector<Rule> rules_;
};

/// Keeps a maker's secrets and by-products out of a runtime.
class PrivateFiles {
 public:
  explicit PrivateFiles(const catalog::LeaveOutRules& rules)
      : markers_(rules.folders_with), patterns_(rules.files), exceptions_(rules.except) {}
  /// For `scan_folder`. `path` is where the file or folder at `source` would stand in the runtime.
  bool skips(const std::string& path, const Path& source);
  /// Throws if a file that is to be packed holds a secret key.
  void refuse_keys(const FileSet& runtime);
  void report(Reporter& reporter) const;

 private:
  Strings markers_;
  Exclusions patterns_;
  Exclusions exceptions_;
  std::set<std::optional<RelPath>> entered_;  ///< only for the exceptions in them
  std::map<std::string, Strings> skipped_;    ///< by name
};

/// Leaves out what the rules name, but for DLLs that a kept one imports, and says what that saved and cost.
void slim_down(FileSet& runtime, const std::vector<catalog::SlimRule>& rules, const catalog::Launch& launch,
               Reporter& reporter);

}  // namespace zludapack::pack
