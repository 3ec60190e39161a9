// `.zludapack/state.json`, which is written in format 3, or in format 4 if a step names its `backend` and has no
// `build`. A shipped app has such a step only with an updater that knows variants. Format 1 had no app's folder and no
// replacements, and format 2 held each replacement's listing itself. `parse_state` alone knows those two, and migrates
// them in memory.
#pragma once

#include "catalog/catalog.hpp"
#include "change/replacement.hpp"
#include "fetch/minisign.hpp"
#include "hip/hip.hpp"
#include "request/request.hpp"
#include "util/json.hpp"

namespace zludapack::components {

std::string mode_name(Mode mode);
/// A bound GPU as the state, the hook's settings and `--json` all spell it.
Json gpu_json(const std::optional<hip::Gpu>& gpu);

/// What the user or the machine decided, besides the build.
struct Choices {
  Mode mode = Mode::Replace;
  bool hook = true;
  std::string hip_path;              ///< empty if no SDK is bound; relative if it is inside the environment
  std::optional<hip::Gpu> gpu;       ///< only where there are several; `index` is for HIP_VISIBLE_DEVICES, or -1
  bool is_integrated_first = false;  ///< HIP's device 0 is an integrated GPU, and `gpu` is another
  std::string rocblas;               ///< the kernel pack's name, or empty
  std::string adapt;                 ///< as in catalog/hook_data.hpp; empty for the defaults
  /// The versions of torch and its family that the hook keeps pip from replacing.
  std::map<std::string, std::string> kept_packages;
  std::map<std::string, std::string> profiles;  ///< the user's own, as TOML by name
  std::string start;                            ///< as in apps/start.hpp; empty if a profile or a usual name tells
  std::set<std::string> unhidden;               ///< packages that the hook does not hide
  std::string backend = catalog::backend_names()[0];
  std::string gfx;  ///< of the card that it is for, if that is known
  /// By file name: the hashes that wheels had which nothing but HTTPS vouched for.
  std::map<std::string, Digest> first_hashes;

  /// Those of a shipped variant, which has no hook.
  static Choices of_variant() { return {.hook = false, .backend = std::string(catalog::kNoBackend)}; }
  bool operator==(const Choices&) const = default;
};

/// Whether `kept_packages` may hold it.
bool is_keepable(const std::string& package, const std::string& version);

/// One install.
struct Step {
  std::optional<catalog::Build> build;  ///< of ZLUDA, where the backend has that
  Choices choices;
  std::vector<FileRecord> files;
  std::vector<change::Replacement> replacements;  ///< those that this step made, and that undoing it takes back

  /// "ZLUDA 3.9.5 for ROCm 6", "AMD's own PyTorch" or "Its maker's PyTorch".
  std::string label() const;
  bool is_variant() const { return choices.backend == catalog::kNoBackend; }
  std::vector<catalog::AliasRule> aliases() const { return build ? build->aliases : std::vector<catalog::AliasRule>(); }
  /// Null if it has no such file.
  const FileRecord* find(const RelPath& path) const;
  /// Null unless it brought a shipped app to another version.
  const change::Replacement* update() const;
};

/// Whether they give the same files and settings, whatever replacements led there.
bool is_same_step(const Step& a, const Step& b);

struct State {
  std::vector<Step> steps;
  std::vector<change::Original> originals;
  std::vector<RelPath> folders;  ///< those that we made
  /// The first step came in a runtime, which has no NVIDIA DLLs to go back to.
  bool shipped = false;
  std::string app;  ///< as in `Roots`
  /// A runtime's files that are shorter than they came, and were found to be rewritten and not cut off.
  std::vector<RelPath> rewritten;
  /// The programs that have taken the place of a shipped app's updater, which was too old for this state.
  std::vector<FileRecord> updaters;
  bool is_migrated = false;  ///< it was read in an older format

  const Step* current() const { return steps.empty() ? nullptr : &steps.back(); }
  /// The one that a shipped runtime's ZLUDA came with. Null if there is none.
  const Step* first_on_zluda() const;
  change::Ledger ledger() const {
    return {steps.empty() ? std::vector<FileRecord>() : steps.back().files, originals, folders};
  }
};

std::string format_state(const State& state);
State parse_state(std::string_view text);
/// Empty if nothing is installed.
State load_state(const Path& root);

/// `.zludapack/app.json`, format 1. It comes with a shipped app, and no update changes it.
/// Its key holds until a release names others.
struct AppIdentity {
  std::string name;
  std::optional<fetch::PublicKey> key;
};

inline RelPath app_identity_path() { return change::state_path("app.json"); }
std::string format_app_identity(const AppIdentity& identity);
AppIdentity parse_app_identity(std::string_view text);

}  // namespace zludapack::components
