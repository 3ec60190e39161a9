#include "hip/hip.hpp"

#include <fmt/format.h>

#include <map>

#include "error/error.hpp"
#include "platform/disk.hpp"

namespace zludapack::hip {
namespace {

constexpr std::string_view kRocblas = "bin/rocblas.dll";

Path unquoted(std::string_view text) { return Path(trim(text, "\" ")); }

Version version_in_header(const Path& folder) {
  std::map<std::string, std::string> defined;
  for (const auto& line : split(read_text(locate(folder, "include/hip/hip_version.h")).value_or(""), '\n')) {
    const Strings words = split(replace_all(line, "\t", " "), ' ');
    if (words.size() >= 3 && words[0] == "#define") defined[words[1]] = words[2];
  }
  return Version(defined["HIP_VERSION_MAJOR"] + "." + defined["HIP_VERSION_MINOR"]);
}

std::optional<HipSdk> open_folder_with(std::string_view file, const Path& folder, const std::string& found_by) {
  const Path named = absolute(folder);
  const Path path = real_path(same_name(named.name(), "bin") ? named.parent() : named);
  if (!is_file(locate(path, file))) return std::nullopt;
  Version version = version_in_header(path);
  if (version.size() < 2) version = Version(path.name());
  if (version.size() < 2) return std::nullopt;
  return HipSdk{path, version.first(2), found_by};
}

/// installer/hook/machine.py makes the same search, and tests/e2e/test_agreement.py holds the two together.
std::vector<HipSdk> find_folders_with(std::string_view file) {
  std::vector<HipSdk> sdks;
  // Any of these places can be gone, or closed to this user.
  const auto consider = [&](const Path& folder, const std::string& found_by) {
    try_to([&] {
      const auto sdk = open_folder_with(file, folder, found_by);
      if (sdk && std::ranges::find(sdks, sdk->path, &HipSdk::path) == sdks.end()) sdks.push_back(*sdk);
    });
  };
  for (const auto& entry : split(variable("PATH").value_or(""), kPathListSeparator)) {
    try_to([&] {
      const Path folder = absolute(unquoted(entry));
      const auto holds = [&](const char* name) { return is_file(folder / name); };
      if (holds("hipconfig") || holds("hipconfig.exe") || holds("hipconfig.bat"))
        consider(folder.parent(), "hipconfig");
    });
  }
  Strings names{"HIP_PATH"};
  for (int digits = 50; digits < 160; ++digits) names.push_back(fmt::format("HIP_PATH_{}", digits));
  for (const auto& name : names) {
    if (const auto value = variable(name)) consider(unquoted(*value), name);
  }
  if (const auto programs = variable("ProgramFiles")) {
    try_to([&] {
      const Path folder = locate(Path(*programs), "AMD/ROCm");
      for (const auto& name : list_folder(folder)) consider(folder / name, "Program Files");
    });
  }
  try_to([&] {
    for (const auto& name : list_folder(user_sdk_folder())) {
      // Any other name there is work in progress.
      if (is_version(name, 2)) consider(user_sdk_folder() / name, "zludapack");
    }
  });
  std::ranges::stable_sort(sdks, std::greater{}, &HipSdk::version);
  return sdks;
}

}  // namespace

Path user_sdk_folder() {
  const auto local = variable("LOCALAPPDATA");
  const Path home(variable("USERPROFILE").value_or(variable("HOME").value_or(".")));
  return (local ? Path(*local) : home / "AppData/Local") / "zludapack/sdk";
}

std::optional<HipSdk> open_sdk(const Path& folder, const std::string& found_by) {
  return open_folder_with(kRocblas, folder, found_by);
}

std::vector<HipSdk> find_sdks() { return find_folders_with(kRocblas); }

std::vector<HipSdk> find_incomplete_sdks() {
  auto sdks = find_folders_with("bin/hipInfo.exe");
  std::erase_if(sdks, [](const HipSdk& sdk) { return is_file(locate(sdk.path, kRocblas)); });
  return sdks;
}

std::string versions_of(const std::vector<HipSdk>& sdks) {
  Strings versions;
  for (const auto& sdk : sdks) versions.insert(versions.begin(), sdk.version.str());
  return join_some(versions, 6);
}

std::string runtime_name(int major) { return major <= 5 ? "amdhip64.dll" : fmt::format("amdhip64_{}.dll", major); }

std::optional<Path> driver_runtime(int major) {
  const auto system = windows_system_folder();
  if (!system || !is_file(*system / runtime_name(major))) return std::nullopt;
  return *system / runtime_name(major);
}

bool has_runtime(const HipSdk& sdk) {
  return driver_runtime(sdk.major()) || is_file(locate(sdk.bin(), runtime_name(sdk.major())));
}

std::optional<Version> hip_version_of_import(std::string_view dll) {
  const std::string name = lower(dll);
  if (name == runtime_name(5)) return Version("5");
  if (matches_glob("amdhip64_*.dll", name) && !Version(name.substr(9)).empty()) return Version(name.substr(9)).first(1);
  if (matches_glob("hiprtc????.dll", name) && parse_number(name.substr(6, 4))) {
    return Version(name.substr(6, 2) + "." + name.substr(8, 2));
  }
  return std::nullopt;
}

}  // namespace zludapack::hip
