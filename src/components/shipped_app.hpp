#pragma once

#include "bundle/index.hpp"
#include "components/goal.hpp"
#include "fetch/minisign.hpp"

namespace zludapack {

/// `.zludapack/app.json`, format 1. It comes with a shipped app, and no update changes it.
struct AppIdentity {
  std::string name;
  std::optional<PublicKey> key;
};

inline RelPath app_identity_path() { return state_path("app.json"); }
std::string format_app_identity(const AppIdentity& identity);
AppIdentity parse_app_identity(std::string_view text);

/// All else in the tree of a shipped app: Python, the packages and the app. `zludapack.json` lists those files, and
/// they change only by a replacement. In any other tree it claims nothing.
class ShippedAppComponent final : public GoalComponent {
 public:
  using GoalComponent::GoalComponent;

  std::string_view name() const override { return "app"; }
  bool claims(const RelPath& path) const override { return is_app_ && is_in_tree(path); }
  bool may_move(const RelPath& path) const override { return claims(path); }
  std::optional<ReplacementOrder> replacement(const Goal& goal) const override;

 private:
  // Any of them will do, since the user may have deleted one while a change has moved another.
  bool is_app_ = !scene().env.root.empty() && (is_file(scene().env.root / app_identity_path()) ||
                                               is_file(scene().env.root / kIndexName) || scene().before.shipped);
};

}  // namespace zludapack
