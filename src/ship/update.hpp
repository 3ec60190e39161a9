#pragma once

// Bringing a shipped app's tree to another version, and mending it.

#include "bundle/index.hpp"
#include "components/shipped_app.hpp"
#include "install/steps.hpp"

namespace zludapack {

/// A published version of an app.
class AppVersion : public Interface {
 public:
  /// Its `zludapack.json`.
  virtual const BundleIndex& index() = 0;
  virtual Content index_file() = 0;
  /// Takes records of `index()`, and returns their bytes in the same order.
  virtual std::vector<Content> fetch(const std::vector<const FileRecord*>& files) = 0;
};

/// An unpacked app.
struct AppTree {
  AppIdentity identity;
  BundleIndex index;
  Digest index_sha256;

  const ShippedApp& app() const { return index.app.value(); }
};

/// Throws unless the environment is one.
AppTree open_app_tree(const Workspace& workspace);

/// One transaction and one step. It fetches only what the tree lacks, and that only once nothing of the user's is in
/// the way.
ChangeResult update_app(Workspace& workspace, const AppTree& tree, AppVersion& version);

struct Mending {
  ChangeResult change;
  size_t files = 0;  ///< of the payload
};

/// As `repair`, and for the payload too. A file that the user may have edited stays, unless the workspace has `force`.
Mending mend_app(Workspace& workspace, const AppTree& tree, const std::function<AppVersion&()>& open_version);

}  // namespace zludapack
