#pragma once

#include "catalog/cards.hpp"
#include "catalog/packages.hpp"
#include "catalog/profiles.hpp"
#include "catalog/shipping.hpp"
#include "catalog/torch.hpp"

namespace zludapack::catalog {

/// The first is that of every install from before there was a second.
const Strings& backend_names();
/// That of a shipped variant, whose torch runs as it came.
inline constexpr std::string_view kNoBackend = "none";

struct AliasSet {
  Strings torch_cuda;
  std::vector<AliasRule> dlls;
};

struct PythonPin {
  std::string version;
  std::string url;
  Digest sha256;
  std::string hash_source;
  bool is_standalone = false;  ///< a whole Python in the folder `python` of a .tar.gz, and no embeddable zip
};

/// Values by axis. An exclusion drops each cell that has one of its values on every axis that it names.
using Axes = std::map<std::string, Strings>;

struct MatrixSpec {
  Axes axes;
  std::vector<Axes> exclusions;
};

const Strings& axis_names();
const Strings& format_names();
Complaint axis_value_complaint(const std::string& axis, const std::string& value);

/// What goes into a runtime besides Python and ZLUDA.
struct RuntimeSpec : PackageSources {
  std::optional<Path> base;
  Strings exclude_files;
  Strings extras;  ///< of the lock file
  Strings groups;
  bool slim = false;
};

/// The embedded manifests, with the user's on top.
struct Catalog {
  std::map<std::string, AliasSet> alias_sets;
  Launch launch;
  std::vector<Build> builds;  ///< by release, then ROCm major
  std::vector<PythonPin> pythons;
  hip::GpuFacts gpus;
  std::vector<hip::CardModel> cards;
  std::vector<KernelPackSource> kernels;
  std::vector<SdkRelease> sdks;
  TorchFacts torch;  ///< the builds for CUDA 11.8
  RocmFacts rocm_facts;
  PackageFacts packages;
  std::vector<Profile> profiles;
  MatrixSpec matrix;
  RuntimeSpec runtime;
  std::optional<AppSpec> app;
  std::vector<VariantSpec> variants;
  std::vector<SlimRule> slim;
  std::vector<TomlValue> manifests;  ///< the user's first
  bool has_user_manifest = false;

  const Build* find(const std::string& release, int rocm) const;
  const Build* find(const Digest& sha256) const;
  const Build* find_url(const std::string& url) const;
  const PythonPin* find_python(const Digest& sha256) const;
  const Build* default_for(int rocm) const;
  /// Throws a usage error if there is no such pin.
  const PythonPin& python(const std::string& version) const;
  /// Without a release, the default one. Throws a usage error that lists what there is.
  const Build& select(const std::optional<std::string>& release, int rocm) const;
  /// That release's builds, or else the default one for each ROCm major. Throws if there are none.
  std::vector<const Build*> candidates(const std::optional<std::string>& release) const;
  /// Every CUDA version that some build serves.
  Strings torch_cuda() const;
};

// Manifests, format 1. docs/manifest.md describes the keys.

struct ManifestText {
  std::string text;
  Path file;
};

Catalog load_catalog(const std::optional<Path>& user_manifest);
Catalog make_catalog(const std::optional<ManifestText>& user_manifest);

/// A `[[build]]` table, ready to paste.
std::string manifest_entry(const Build& build);

}  // namespace zludapack::catalog
