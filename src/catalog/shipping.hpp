#pragma once

// The tables `[app]`, `[[slim]]` and `[leave_out]` of a manifest.

#include "catalog/build.hpp"
#include "util/toml.hpp"

namespace zludapack::catalog {

/// An app to put into a runtime.
struct AppSpec {
  std::string name;
  std::string version;
  Path files;
  std::string run;  ///< a script among the files, or "package.module:function"
  Strings args;
  std::string updates;
  std::optional<Path> updater;
  bool is_signed = true;  ///< unless its maker has chosen updates without signatures

  bool runs_function() const { return contains(run, ':'); }
};

/// Files of torch that `pack --slim` leaves out.
struct SlimRule {
  Strings files;          ///< patterns, from site-packages
  std::string loses;      ///< what no longer works without them
  std::string needs_off;  ///< the switch of `[launch.torch]` without which torch would load them, if any
};

/// Secrets and by-products, which `pack` leaves out unasked.
struct LeaveOutRules {
  Strings files;         ///< patterns
  Strings folders_with;  ///< names that mark the folder that holds one
  Strings except;        ///< patterns
};

Complaint app_name_complaint(const std::string& name);
/// Paths are from `folder`.
AppSpec read_app(const TomlValue& table, const Path& folder);
std::vector<SlimRule> read_slim_rules(const std::vector<TomlValue>& manifests);
LeaveOutRules read_leave_out_rules(const std::vector<TomlValue>& manifests);

}  // namespace zludapack::catalog
