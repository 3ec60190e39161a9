#pragma once

// `zludapack.json`, the last entry of a bundle. It has format 1, or 2 if it has no ZLUDA.
// docs/bundles.md describes the keys.

#include "catalog/shipping.hpp"
#include "python/environment.hpp"

namespace zludapack::bundle {

inline constexpr std::string_view kIndexName = "zludapack.json";
inline constexpr std::string_view kNoticesName = "THIRD-PARTY-NOTICES.txt";
inline constexpr std::string_view kIconName = "app.ico";
inline constexpr uint64_t kMaxIndexSize = 128 * kMiB;

/// Something besides ZLUDA that went into a bundle.
struct BundleInput {
  std::string name;
  std::string url;
  std::optional<Digest> sha256;
  std::string license;
};

/// The app that a runtime holds.
struct ShippedApp {
  std::string name;
  std::string version;
  std::string updates;  ///< the URL of the folder with its latest channel file, or empty
  std::string title;
  catalog::Variant variant;
  fetch::PublicKeys keys;  ///< that may sign what follows it; none if it does not say

  std::string label() const { return name + " " + version; }
};

struct BundleIndex {
  bool is_runtime = false;
  std::optional<catalog::Build> build;  ///< of ZLUDA, which only an app's variant lacks
  std::string python;
  std::string made_by;  ///< zludapack's version
  std::string repository;
  std::string commit;
  std::vector<BundleInput> inputs;
  std::vector<FileRecord> files;
  std::optional<ShippedApp> app;

  std::vector<catalog::AliasRule> aliases() const { return build ? build->aliases : std::vector<catalog::AliasRule>(); }
};

/// Writes an index with one file on each line, and never has all of them in memory: a runtime has a great many.
class IndexWriter {
 public:
  /// Starts with all that `index` has.
  explicit IndexWriter(const BundleIndex& index);
  void add(const FileRecord& file);
  Content finish();

 private:
  std::shared_ptr<class Spool> text_;
  bool has_files_ = false;
};

inline Content format_index(const BundleIndex& index) { return IndexWriter(index).finish(); }
BundleIndex parse_index(std::string_view text);

/// The names of the hook in site-packages. A wheel's differ, so that pip and `install` never claim one file.
struct HookNames {
  std::string_view pth;
  std::string_view module;
};
inline constexpr HookNames kInstalledHook{"zludapack.pth", "_zludapack"};
inline constexpr HookNames kWheelHook{"zluda_runtime.pth", "_zluda_runtime"};

/// Where a bundle keeps a release's files, and its aliases.
const RelPath& zluda_folder();
RelPath torch_lib_in(const RelPath& site_packages);
const RelPath& app_folder();

}  // namespace zludapack::bundle
