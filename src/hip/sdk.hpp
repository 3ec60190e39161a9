#pragma once

#include "platform/files.hpp"
#include "util/version.hpp"

namespace zludapack::hip {

/// AMD's HIP SDK for Windows.
struct HipSdk {
  Path path;
  Version version;       ///< major and minor
  std::string found_by;  ///< a variable's name, "hipconfig", "Program Files", "zludapack" or "--hip-path"

  int major() const { return version[0]; }
  Path bin() const { return locate(path, "bin"); }
  Path kernel_folder() const { return locate(path, "bin/rocblas/library"); }
};

/// Where SDKs are unpacked for this user, each in a folder named for its major and minor version.
Path user_sdk_folder();

/// Accepts a folder, or its `bin`, by the files in it.
std::optional<HipSdk> open_sdk(const Path& folder, const std::string& found_by);
/// Every SDK that this machine shows, newest first.
std::vector<HipSdk> find_sdks();
/// "5.7 and 6.2".
std::string versions_of(const std::vector<HipSdk>& sdks);
/// The SDKs that would be found if they had their `rocblas.dll`, which kernel guides have people rename.
std::vector<HipSdk> find_incomplete_sdks();

/// The DLL that the display driver brings for a HIP major version.
std::string runtime_name(int major);
std::optional<Path> driver_runtime(int major);
/// Whether the driver or else the SDK has it.
bool has_runtime(const HipSdk& sdk);

/// The HIP version that an imported DLL's name gives away: a major, or for hiprtc a major and a minor.
std::optional<Version> hip_version_of_import(std::string_view dll);

}  // namespace zludapack::hip
