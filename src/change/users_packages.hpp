#pragma once

#include <map>
#include <set>

#include "change/tree.hpp"

namespace zludapack {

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

}  // namespace zludapack
