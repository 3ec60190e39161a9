#pragma once

// The tables `[app]`, `[[variant]]`, `[[slim]]` and `[leave_out]` of a manifest.

#include "catalog/build.hpp"
#include "fetch/minisign.hpp"
#include "util/toml.hpp"

namespace zludapack::catalog {

/// An app to put into a runtime.
struct AppSpec {
  std::string name;
  std::string version;
  std::optional<Path> files;  ///< an app that is only a wheel has none
  std::string run;            ///< a script among the files, or "package.module:function"
  Strings args;
  std::string updates;
  std::optional<Path> updater;
  bool is_signed = true;  ///< unless its maker has chosen updates without signatures
  bool ships_matching_updater = false;
  std::string title;
  std::optional<Path> icon;
  std::vector<fetch::PublicKey> keys;  ///< that it trusts, besides the one that signs it

  bool runs_function() const { return contains(run, ':'); }
};

/// One of an app's runtimes. ZLUDA's cells are called "rocm5", "rocm6" and so on, and name no cards.
struct Variant {
  std::string name;
  Strings
      cards;  ///< "nvidia", a least compute capability such as "sm_75", or patterns of gfx targets; or none for any PC

  static Variant of_zluda(int rocm) { return {"rocm" + std::to_string(rocm)}; }
  /// 0 unless it is one of ZLUDA's.
  int rocm() const;
};

/// Where a runtime's packages come from.
struct PackageSources {
  std::optional<Path> lock;
  std::optional<Path> requirements;
  std::string torch_index;  ///< for `requirements`
  std::vector<Path> wheels;
};

struct VariantSpec {
  Variant variant;
  PackageSources packages;
};

/// In the matrix, it stands for all of ZLUDA's cells.
inline constexpr std::string_view kZludaVariants = "zluda";
/// For the name of a variant or a channel.
bool is_short_name(const std::string& name);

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
PackageSources read_package_sources(const TomlValue& table, const Path& folder);
std::vector<VariantSpec> read_variants(const std::vector<TomlValue>& tables, const Path& folder);
std::vector<SlimRule> read_slim_rules(const std::vector<TomlValue>& manifests);
LeaveOutRules read_leave_out_rules(const std::vector<TomlValue>& manifests);

}  // namespace zludapack::catalog
