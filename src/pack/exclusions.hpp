#pragma once

// Taking files out of a runtime, so that pip's records stay true.

#include "files/file_set.hpp"
#include "util/progress.hpp"

namespace zludapack {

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
  bool excludes(const RelPath& path);
  void warn_of_idle_rules(Reporter& reporter) const;

 private:
  struct Rule {
    std::string pattern;
    std::string glob;
    bool matched;
  };

  std::vector<Rule> rules_;
};

}  // namespace zludapack
