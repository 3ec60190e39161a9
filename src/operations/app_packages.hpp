// The Python and the packages of an app whose venv is ours.
#pragma once

#include "assess/assessment.hpp"
#include "operations/workspace.hpp"

namespace zludapack::operations {

class AppPackages {
 public:
  /// It adds what it learns to `seen`, and the labels of what it fetches to `downloads`.
  AppPackages(Workspace& workspace, observe::Observation& seen, const catalog::Catalog& catalog,
              const fetch::Fetcher& fetcher, std::map<Digest, std::string>& downloads);

  /// Unpacks the Python that the venv borrows.
  void get_python();
  /// Asks uv once, about the plan's torch. It first fetches that Python and uv, where it may.
  void resolve(const assess::InstallPlan& plan);
  /// From here until `install` has ended, the venv does not pass for whole, and knows what it is to get.
  void begin(resolve::Lock lock) const;
  void install(const resolve::Lock& lock) const;

 private:
  bool get_tools();
  Path interpreter() const;
  /// Through the gate.
  void discard(const std::vector<RelPath>& paths) const;
  /// uv would delete what the user has changed in them.
  void remove_outdated(const resolve::Lock& lock) const;

  Workspace& workspace_;
  const python::Environment& env_;
  observe::Observation& seen_;
  const catalog::Catalog& catalog_;
  const fetch::Fetcher fetcher_;
  std::map<Digest, std::string>& downloads_;
  std::optional<resolve::Uv> uv_;
  std::set<std::string> imported_;
};

/// A standalone Python among these is of use only with uv. Returns whether uv is then in the cache, and warns if not.
bool fetch_uv_beside(const std::vector<fetch::Download>& downloads, const catalog::Catalog& catalog,
                     const fetch::Fetcher& fetcher, Reporter& reporter);

}  // namespace zludapack::operations
