// Each operation takes typed values and returns them. None prints, and none reads a view's words.
#pragma once

#include "assess/assessment.hpp"
#include "operations/workspace.hpp"
#include "sdk/store.hpp"
#include "ship/published.hpp"

namespace zludapack::operations {

// What a plan needs from the network, and the disk space for it.

struct ListedDownload {
  enum class Kind { Python, Sdk, Kernels, Wheel, Zluda, Packages };
  Kind kind = Kind::Zluda;
  fetch::Download download;
  std::optional<uint64_t> to_fetch;  ///< 0 if the cache has it; nothing if the server does not tell
  uint64_t unpacked = 0;             ///< an estimate
  std::string package;               ///< of a wheel
  bool is_at_least = false;          ///< the size leaves out some packages, whose own is not known

  bool is_unpinned() const { return !download.origin.empty(); }
};

fetch::Download download_of(const catalog::SdkRelease& release);
fetch::Download download_of(const catalog::KernelPackSource& pack, const std::string& gfx);

/// In the swap's order. It reads the index's pages.
std::vector<fetch::Download> wheel_downloads(const InstallRequest& request, const assess::InstallPlan& plan,
                                             const python::Environment& env, const catalog::Catalog& catalog,
                                             const fetch::Fetcher& fetcher);

/// Under this the cache notes the hash that an unpinned wheel had when it was first installed.
std::string subject_of_wheel(const std::string& name);

/// The pins for all that a release of a backend's torch takes on that card and Python, from fresh downloads.
std::vector<catalog::WheelPin> pin_torch(const InstallRequest& request, const catalog::Catalog& catalog,
                                         const fetch::Fetcher& fetcher);

/// It reads index pages and asks for sizes, and fetches no
/// file. Throws if nothing vouches for one of them.
std::vector<ListedDownload> list_downloads(const InstallRequest& request, const assess::InstallPlan& plan,
                                           const observe::Observation& seen, const catalog::Catalog& catalog,
                                           const fetch::Fetcher& fetcher);

std::vector<SpaceNeed> space_for(const std::vector<ListedDownload>& downloads, const python::Environment& env,
                                 const fetch::Fetcher& fetcher);

struct StartResult {
  observe::StartCheck::Verdict verdict{};
  assess::Problems problems;

  bool has_passed() const { return verdict == observe::StartCheck::Verdict::Passed; }
  bool has_failed() const { return verdict == observe::StartCheck::Verdict::Failed; }
};

/// The start check, where it can run. The environment keeps a failure, for `status` and the window.
StartResult check_start(Disk& disk, const observe::Observation& seen, const catalog::Catalog& catalog,
                        Reporter& reporter, std::chrono::seconds limit = observe::kStartCheckLimit);

struct InstallResult {
  bool is_dry_run = false;
  observe::Observation seen;  ///< before the change
  assess::Assessment assessment;
  /// These two are known only for a request that goes beyond ZLUDA.
  std::vector<ListedDownload> downloads;
  std::vector<SpaceNeed> space;
  /// Nothing after a refusal, or if a dry run would have had to fetch something to know.
  std::optional<ChangeResult> change;
  assess::Problems problems;  ///< those that are left after the change
  std::optional<Path> launcher;
  StartResult start;  ///< its problems are among those above
};

/// The environment to install into, which may be a venv that is still to be made.
python::Environment environment_for(const std::optional<Path>& named, const InstallRequest& request,
                                    const catalog::Catalog& catalog);

/// Is called for a request that goes beyond ZLUDA, once it is clear that it will go on.
using BeforeFetching = std::function<void(const assess::Assessment&)>;

/// Observes, assesses, fetches and changes. It refuses before any download wherever that can be known.
InstallResult install(Workspace& workspace, const InstallRequest& request, const catalog::Catalog& catalog,
                      const fetch::Fetcher& fetcher, const BeforeFetching& before_fetching = {});

// The operations that add a step to an environment's history, or take steps off it.

/// The last part of `install`, once all is chosen and at hand.
ChangeResult reach(Workspace& workspace, const components::Goal& goal);
ChangeResult rollback(Workspace& workspace);
ChangeResult uninstall(Workspace& workspace);
/// Uninstalls, and removes a venv that zludapack made. The user's files in it are saved in the app's folder.
ChangeResult remove_venv(Workspace& workspace);
/// Gives up what swaps and updates have set aside, so that no undo brings it back.
ChangeResult prune(Workspace& workspace);
ChangeResult repair_install(Workspace& workspace, const catalog::Catalog& catalog, const fetch::Cache& cache);

// The operations that only look at an app.

struct Examination {
  components::State state;
  observe::Observation seen;
  assess::Problems problems;

  /// These are looked at from `Depth::Full` on.
  std::vector<Fix> changes_of_backend;
  observe::KeptPackages kept;
  std::optional<change::VersionChange> earlier_version;  ///< of a shipped app, if a rollback can bring it back
  std::optional<Path> launcher;
};

/// Changes nothing, and runs nothing from the environment.
Examination examine(const python::Environment& env, const catalog::Catalog& catalog,
                    observe::Depth depth = observe::Depth::Quick);

struct SelfTestResult {
  std::string kind;
  observe::SelfTest test;
  assess::Problems problems;  ///< never empty
  std::string adapt;          ///< what the self-test has decided, now or earlier
};

/// Without a kind of work, it takes the app's. If it `decides`, it also finds the groups with which the card is right
/// and quickest, and an environment that is set up keeps them.
SelfTestResult test_card(Disk& disk, const python::Environment& env, observe::SelfTestRequest request, bool decides,
                         const catalog::Catalog& catalog, Reporter& reporter);

std::optional<Path> launcher_of(const python::Environment& env, const components::State& state);
/// The note on the app, with its present name and folder.
observe::KnownApp note_on(const observe::Observation& seen);

// Bringing a shipped app's tree to another version, and repairing it.

/// Throws unless the environment is one.
ship::AppTree open_app_tree(const Workspace& workspace);

/// One transaction and one step. It fetches only what the tree lacks, and that only once nothing of the user's is in
/// the way.
ChangeResult update_app(Workspace& workspace, const ship::AppTree& tree, ship::AppVersion& version);

struct AppRepair {
  ChangeResult change;
  size_t files = 0;  ///< of the payload
};

/// As `repair`, and for the payload too. A file that the user may have edited stays, or is saved if it is
/// only shorter, unless the workspace has `force`.
AppRepair repair_app(Workspace& workspace, const ship::AppTree& tree,
                     const std::function<ship::AppVersion&()>& open_version);

/// The files of that version which the update has to fetch. It changes nothing, and works while the app runs.
std::vector<const FileRecord*> files_to_fetch(const Workspace& workspace, const ship::AppTree& tree,
                                              const bundle::BundleIndex& index);

struct UpdateOptions {
  ship::ChannelRequest source;  ///< without `choose`
  bool allows_downgrade = false;
  bool only_downloads = false;  ///< and keeps that for the next update
  bool only_applies = false;    ///< one that has been downloaded
  std::optional<fetch::PublicKey> further_key;
};

struct UpdateResult {
  change::VersionChange app;  ///< to the channel's version
  std::string variant;        ///< likewise
  std::string channel;
  bool is_available = false;
  bool changed = false;
  bool is_staged = false;
  bool changes_variant = false;
  uint64_t size = 0;  ///< of the download that a dry run has found to be needed
  uint64_t downloaded = 0;
  assess::Problems problems;  ///< looked for only where ZLUDA has changed
};

/// In a dry run, it only reads the channel and the list of the new version's files.
UpdateResult update(Workspace& workspace, const UpdateOptions& options, const catalog::Catalog& catalog,
                    const fetch::Fetcher& fetcher);

// Getting a shipped app onto a PC, and off it.

struct VariantRequest {
  std::optional<std::string> name;
  std::optional<std::string> gfx;
};

/// The named one, or else the first that this PC can run. Throws if there is none.
ship::OpenChannel choose_variant(const ship::Release& release, const VariantRequest& request,
                                 const catalog::Catalog& catalog, const fetch::Fetcher& fetcher);
/// `is_named` is whether the user has asked for this variant, whatever the card.
bundle::BundleSummary unpack_app(const ship::OpenChannel& channel, const Path& folder, bool is_named, unsigned jobs,
                                 const fetch::Fetcher& fetcher);
/// Puts it into the Start menu and into Windows' list of apps.
void list_installed_app(const Path& root, const bundle::BundleIndex& index);
/// Why a shipped app would end in a traceback on this PC. It is quick where there is no reason.
std::optional<Error> obstacle_to_start(const python::Environment& env, const catalog::Catalog& catalog);
/// Whether `remove_app` was cut off there.
bool is_half_removed(const Path& root);
/// Removes a shipped app with its shortcuts, and saves the user's files. If it is cut off, the next call goes on.
void remove_app(Disk& disk, const Path& root, Reporter& reporter);

struct RepairResult : AppRepair {
  std::string app;                     ///< its name and version, if files were to be downloaded
  std::optional<uint64_t> downloaded;  ///< nothing if the channel was not needed
  assess::Problems problems;           ///< those of the install that are left
  bool has_lost_files = false;
  bool has_recovered = false;  ///< from a run that was cut off
};

/// If it `downloads`, a shipped app gets its own missing and damaged files from its channel.
RepairResult repair(Workspace& workspace, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher,
                    bool downloads, const std::optional<std::string>& from = {});

// What zludapack keeps outside the apps' folders, and which apps use it.

enum class Stored { Download, Sdk, Python };

struct StoredItem {
  Stored kind = Stored::Download;
  std::string name;  ///< empty for a download that nothing tells of
  std::string key;   ///< its version, or a download's hash
  uint64_t size = 0;
  Strings users;  ///< the folders of the known apps that use it
  /// Known apps that are not where they were. Nothing shows what they use, so it may be this.
  Strings absent_apps;
};

StoredItem describe_download(const fetch::CacheEntry& entry, const catalog::Catalog& catalog);
/// What uv keeps there.
uint64_t size_of_packages_in(const fetch::Cache& cache);
/// The SDKs or the Pythons that zludapack has unpacked.
std::vector<StoredItem> unpacked(Stored kind);
Path folder_of(Stored kind);
/// Refuses while an app needs it or may need it, unless by `force`. Returns the size of what it removed.
uint64_t remove_unpacked(Disk& disk, Stored kind, const std::string& version, bool force, Reporter& reporter);

/// The downloads, and the SDKs and Pythons that are known to have no user among the apps which are there.
std::vector<StoredItem> unused_items(const fetch::Cache& cache, const catalog::Catalog& catalog);
/// What an absent app may need stays, unless the user says that those apps are gone for good.
void remove_unused_items(Disk& disk, const fetch::Cache& cache, bool forgets_absent_apps, Reporter& reporter);

}  // namespace zludapack::operations
