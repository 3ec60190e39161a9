#include "sdk/store.hpp"

#include <fmt/format.h>

#include "platform/files.hpp"
#include "sdk/installer.hpp"

namespace zludapack {
namespace {

HipSdk add_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
               const SdkRelease* release) {
  SharedStore store(Gate(disk, sdks_folder, reporter));
  const NewTree extracted = extract_sdk(disk, installer, store.work(), reporter);
  const auto staged = open_sdk(extracted.folder, "");
  if (!staged) throw unknown_layout("nothing in it tells its version").within(installer.display());
  const std::string version = staged->version.str();
  if (release != nullptr && release->version != staged->version) {
    throw unknown_layout(fmt::format("it holds version {}, not {}", version, release->version.str()))
        .within(installer.display());
  }
  const Path folder = sdks_folder / version;
  // What is there may hold kernels that the user copied in.
  if (open_sdk(folder, "") &&
      std::ranges::all_of(extracted.files, [&](const FileRecord& file) { return is_file(folder / file.path); })) {
    store.list(extracted, version);
    reporter.note(fmt::format("Kept the HIP SDK {} that is in {}", version, folder.display()));
  } else {
    store.put(extracted, version);
    reporter.note(fmt::format("Unpacked HIP SDK {} ({}) into {}", version,
                              format_size(size_in_store(sdks_folder, version)), folder.display()));
  }
  return {real_path(folder), staged->version, "zludapack"};
}

}  // namespace

HipSdk unpack_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
                  const SdkRelease* release) {
  try {
    return add_sdk(disk, installer, sdks_folder, reporter, release);
  } catch (const Error& error) {
    // The file is trusted, so getting it again would not help.
    if (error.fault() != Fault::BadData) throw;
    throw error.with_fix(install_sdk_by_hand(release));
  }
}

bool is_unpacked_in(const HipSdk& sdk, const Path& sdks_folder) { return sdk.path.parent() == real_path(sdks_folder); }

bool has_lost_files(const HipSdk& sdk, const Path& sdks_folder) {
  // An earlier zludapack left the HIP runtime out.
  return is_unpacked_in(sdk, sdks_folder) && (!is_whole_in_store(sdks_folder, sdk.path.name()) || !has_runtime(sdk));
}

uint64_t remove_sdk(Disk& disk, const Path& sdks_folder, const std::string& version, Reporter& reporter) {
  if (!is_version(version, 2))
    throw usage_error(fmt::format("\"{}\" is not an SDK's version", version), "give two numbers, such as 6.4");
  SharedStore store(Gate(disk, sdks_folder, reporter));
  const Strings versions = versions_in_store(sdks_folder);
  if (!contains(versions, version)) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("there is no HIP SDK {} in {}", version, sdks_folder.display()),
                versions.empty() ? "if AMD's own installer put it on this PC, remove it in Windows' list of apps"
                                 : "give one that is there: " + join(versions, ", "));
  }
  return store.remove(version);
}

}  // namespace zludapack
