// What can be asked of zludapack for one app. The views make requests, and so does a fix.
#pragma once

#include <set>

#include "error/error.hpp"
#include "util/hash.hpp"
#include "util/text.hpp"

namespace zludapack::inline request {

inline constexpr std::string_view kAuto = "auto";

enum class Mode { Replace, Preload };

/// What chooses a build of ZLUDA.
struct BuildRequest {
  std::optional<std::string> release;
  std::optional<int> rocm;
  std::optional<std::string> from;  ///< a path or a URL
  std::optional<Digest> sha256;

  bool operator==(const BuildRequest&) const = default;
};

/// What is left out stays as it was recorded, or else is chosen to fit the machine.
struct InstallRequest {
  BuildRequest build;
  bool upgrade = false;
  bool is_auto = false;  ///< all that the app needs; see `with_auto_filled_in`
  std::optional<Path> hip_path;
  std::optional<int> gpu;
  std::optional<Mode> mode;
  std::optional<bool> hook;
  std::optional<std::string> adapt;   ///< changes the recorded choice
  std::optional<std::string> python;  ///< `kAuto` or a version
  std::optional<std::string> torch;   ///< `kAuto` or a version
  std::optional<std::string> torch_index;
  std::optional<std::string> backend;
  bool allows_unpinned = false;             ///< HTTPS alone may vouch for a wheel from the backend's own index
  std::optional<std::string> requirements;  ///< a file, by its path from the app's folder or a whole one
  Strings without;                          ///< packages to leave out, beside those that are left out already
  std::optional<std::string> sdk;           ///< `kAuto` or a version
  std::optional<Path> sdk_file;
  bool accepts_amd_terms = false;
  std::optional<Path> rocblas;
  bool rocblas_auto = false;
  bool no_rocblas = false;
  std::optional<std::string> gfx;
  bool launcher = false;
  std::optional<std::string> start;  ///< as it was typed
  bool skips_start_check = false;
  Strings unhide;  ///< packages to add to the recorded ones; "none" takes those away
  bool ignore_compatibility = false;

  bool goes_beyond_zluda() const { return torch || sdk || sdk_file || rocblas_auto || launcher; }
  /// The recorded packages, as `unhide` changes them.
  std::set<std::string> unhidden_after(std::set<std::string> recorded) const;
  bool checks_start() const { return (is_auto || start || !unhide.empty()) && !skips_start_check; }
  bool operator==(const InstallRequest&) const = default;
};

InstallRequest with_auto_filled_in(InstallRequest request, bool is_windows);

enum class Operation { Install, Repair, Rollback, Uninstall, Prune, Update, Warm, Doctor };

struct Request {
  Operation operation = Operation::Install;
  Path environment;
  InstallRequest install;
  bool force = false;
  bool downloads = false;                ///< `Repair` gets a shipped app's files again
  bool removes_venv = false;             ///< `Uninstall` also removes a venv that zludapack made
  std::optional<int> self_test_seconds;  ///< `Doctor` runs the self-test, with this limit for each check
  bool reports = false;                  ///< `Doctor` writes the text for a bug report
  bool removes_app = false;              ///< `Uninstall` removes a shipped app whole
  std::optional<std::string> variant;    ///< `Update` changes to this one, or with `kAuto` to the one for this PC

  bool operator==(const Request&) const = default;
};

Fix to_do(Request request, std::string text = "");
Fix to_install(const Path& environment, InstallRequest request = {}, std::string text = "");
/// An install with a kernel pack, whose path only the user knows.
Fix to_install_with_pack(const Path& environment, InstallRequest request = {}, std::string text = "");
/// Changes a shipped app to the variant that fits this PC.
Fix to_change_variant(const Path& environment);
Fix to_remove_app(const Path& environment);
bool is_same_fix(const Fix& a, const Fix& b);
/// For a view that has no command to add to: each step that refers to the request that failed now names it.
Fix with_failed_request(Fix fix, const Request& failed);

}  // namespace zludapack::inline request
