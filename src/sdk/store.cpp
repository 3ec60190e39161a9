#include "sdk/store.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "change/shared_store.hpp"
#include "files/writing.hpp"
#include "sdk/package.hpp"

namespace zludapack::sdk {
namespace {

constexpr archive::ArchiveLimits kLimits{100'000, 4 * kGiB, 24 * kGiB};

const std::vector<PackageRule>& package_rules() {
  // The core is mostly a compiler. Some drivers lack its two DLLs, and its header tells `open_sdk` the version.
  static const std::vector<PackageRule> rules{
      {"LibrariesRuntime", "ROCm_Libs_RT.msi", "bin/rocblas.dll", {"**"}},
      {"RTCRuntime", "ROCm_RTC_RT.msi", "bin/hiprtc*.dll", {"**"}},
      {"SDKCore",
       "ROCm_SDK_Core.msi",
       "bin/hipInfo.exe",
       {"bin/hipInfo.exe", "bin/amdhip64*.dll", "bin/amd_comgr*.dll", "include/hip/hip_version.h"}}};
  return rules;
}

/// The archive inside the installer, and no byte beyond it. It shows how much of it was read.
class ArchiveBytes final : public RandomAccess {
 public:
  ArchiveBytes(const Path& installer, Reporter& reporter)
      : file_(open_file(installer)), range_(find_archive(*file_, installer.display())), reporter_(reporter) {}

  uint64_t size() const override { return range_.size; }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    if (offset >= size()) return 0;
    const size_t count = file_->read_at(range_.offset + offset, buffer.first(std::min(buffer.size(), size() - offset)));
    read_ += count;
    reporter_.progress({Phase::Read, "AMD's installer", std::min(read_, size()), size()});
    return count;
  }

 private:
  Bytes file_;
  ByteRange range_;
  Reporter& reporter_;
  mutable uint64_t read_ = 0;
};

/// The archive is solid, so one pass takes each MSI and all that lies beside it.
void extract_packages(SafeDisk& disk, const Path& installer, const Path& folder, Reporter& reporter) {
  const auto take = [&](const RelPath& path, uint64_t /*size*/, Source& source) {
    for (const auto& rule : package_rules()) {
      const size_t at = lower("/" + path.str()).find(lower("/" + rule.folder + "/"));
      if (at == std::string::npos) continue;
      const Path target = folder / path.str().substr(at);
      if (exists(target)) throw unknown_layout(fmt::format("it has {} twice", path.name()));
      make_folders(disk, target.parent());
      const auto file = disk.create(target);
      copy(source, *file);
      file->close();
    }
  };
  archive::read_archive(std::make_shared<ArchiveBytes>(installer, reporter), installer.display(), kLimits, 1,
                        {.file = take});
}

/// Checks a file against the MSI's tables as it is closed, and then adds it to the tree's list.
class CheckedFile final : public OutputFile {
 public:
  CheckedFile(PackagedFile file, TreeWriter& writer, change::NewTree& tree,
              const std::function<void(uint64_t)>& advance)
      : file_(std::move(file)), output_(writer.create(file_.path)), tree_(tree), advance_(advance) {}

  void write(std::string_view bytes) override {
    size_ += bytes.size();
    if (size_ > file_.size) throw mismatch("size");
    sha256_.write(bytes);
    if (!file_.md5.empty()) md5_.write(bytes);
    advance_(bytes.size());
  }
  void sync() override { output_->sync(); }
  void close() override {
    output_->close();
    if (size_ != file_.size) throw mismatch("size");
    if (!file_.md5.empty() && md5_.finish() != file_.md5) throw mismatch("hash");
    tree_.files.push_back({file_.path, size_, sha256_.finish()});
  }

 private:
  Error mismatch(std::string_view what) const {
    return bad_archive(fmt::format("{} does not have the {} that its package gives", file_.path.display(), what));
  }

  PackagedFile file_;
  std::unique_ptr<OutputFile> output_;
  change::NewTree& tree_;
  const std::function<void(uint64_t)>& advance_;
  Sha256 sha256_{output_.get()};
  Md5 md5_;
  uint64_t size_ = 0;
};

using ReadPackage = std::function<void(const MsiPackage&, const OpenPackagedFile&)>;

change::NewTree extract_files(SafeDisk& disk, const std::vector<MsiPackage>& packages, const ReadPackage& read,
                              const Path& parent, Reporter& reporter) {
  // `open_sdk` falls back on the folder's name for the version.
  const Version named(packages.front().root_name());
  change::NewTree sdk{parent / (named.empty() ? "sdk" : named.str())};
  TreeWriter writer(disk, sdk.folder, 1);
  archive::EntryChecker checker(kLimits);
  uint64_t done = 0;
  uint64_t total = 0;
  for (const auto& package : packages) total += package.total_size();
  const std::function<void(uint64_t)> advance = [&](uint64_t size) {
    reporter.progress({Phase::Unpack, "the HIP SDK", std::min(done += size, total), total});
  };
  const auto open = [&](PackagedFile file) -> std::unique_ptr<OutputFile> {
    // Packages can share a file, and spell a folder in different letter cases.
    file.path = spelled(sdk.folder, file.path);
    if (is_file(sdk.folder / file.path)) return nullptr;
    checker.add_file(file.path, file.size);
    return std::make_unique<CheckedFile>(std::move(file), writer, sdk, advance);
  };
  for (const auto& package : packages) read(package, open);
  writer.finish();
  return sdk;
}

change::NewTree extract_in_either_way(SafeDisk& disk, const Path& work, Reporter& reporter) {
  std::vector<MsiPackage> packages;
  for (const auto& rule : package_rules()) {
    const Path file = work / "packages" / rule.folder / rule.name;
    if (!is_file(file)) throw unknown_layout(fmt::format("it has no {}/{}", rule.folder, rule.name));
    packages.emplace_back(file, rule);
  }
  try {
    return extract_files(disk, packages, &MsiPackage::read_files, work / "new/1", reporter);
  } catch (const Error& error) {
    if (error.code() != "bad-archive" && error.code() != "sdk-layout") throw;
    reporter.note("Could not read the cabinets in AMD's installer; trying Windows' msiexec");
    int count = 0;
    const auto by_msiexec = [&](const MsiPackage& package, const OpenPackagedFile& open) {
      package.read_files_by_msiexec(work / fmt::format("new/msi{}", ++count), open);
    };
    try {
      return extract_files(disk, packages, by_msiexec, work / "new/2", reporter);
    } catch (const Error& second) {
      if (second.fault() == Fault::Interrupted || second.code() == "disk-full") throw;
      reporter.note(fmt::format("That failed too: {}", second.what()));
    }
    throw;
  }
}

/// Writes the SDK's files from AMD's installer, synced, into a folder inside a store's `work`, which must be empty.
change::NewTree extract_sdk(SafeDisk& disk, const Path& installer, const Path& work, Reporter& reporter) {
  extract_packages(disk, installer, work / "packages", reporter);
  try {
    return extract_in_either_way(disk, work, reporter);
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
    throw error.within(installer.display());
  }
}

hip::HipSdk add_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
                    const catalog::SdkRelease* release) {
  change::SharedStore store(change::Gate(disk, sdks_folder, reporter));
  const change::NewTree extracted = extract_sdk(disk, installer, store.work(), reporter);
  const auto staged = hip::open_sdk(extracted.folder, "");
  if (!staged) throw unknown_layout("nothing in it tells its version").within(installer.display());
  const std::string version = staged->version.str();
  if (release != nullptr && release->version != staged->version) {
    throw unknown_layout(fmt::format("it holds version {}, not {}", version, release->version.str()))
        .within(installer.display());
  }
  const Path folder = sdks_folder / version;
  // What is there may hold kernels that the user copied in.
  if (hip::open_sdk(folder, "") &&
      std::ranges::all_of(extracted.files, [&](const FileRecord& file) { return is_file(folder / file.path); })) {
    store.list(extracted, version);
    reporter.note(fmt::format("Kept the HIP SDK {} that is in {}", version, folder.display()));
  } else {
    store.put(extracted, version);
    reporter.note(fmt::format("Unpacked HIP SDK {} ({}) into {}", version,
                              format_size(change::size_in_store(sdks_folder, version)), folder.display()));
  }
  return {real_path(folder), staged->version, "zludapack"};
}

}  // namespace

hip::HipSdk unpack_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
                       const catalog::SdkRelease* release) {
  try {
    return add_sdk(disk, installer, sdks_folder, reporter, release);
  } catch (const Error& error) {
    // The file is trusted, so getting it again would not help.
    if (error.fault() != Fault::BadData) throw;
    throw error.with_fix(install_sdk_by_hand(release));
  }
}

bool is_unpacked_in(const hip::HipSdk& sdk, const Path& sdks_folder) {
  return sdk.path.parent() == real_path(sdks_folder);
}

bool has_lost_files(const hip::HipSdk& sdk, const Path& sdks_folder) {
  // An earlier zludapack left the HIP runtime out.
  return is_unpacked_in(sdk, sdks_folder) &&
         (!change::is_whole_in_store(sdks_folder, sdk.path.name()) || !hip::has_runtime(sdk));
}

uint64_t remove_sdk(Disk& disk, const Path& sdks_folder, const std::string& version, Reporter& reporter) {
  if (!is_version(version, 2))
    throw usage_error(fmt::format("\"{}\" is not an SDK's version", version), "give two numbers, such as 6.4");
  change::SharedStore store(change::Gate(disk, sdks_folder, reporter));
  const Strings versions = change::versions_in_store(sdks_folder);
  if (!contains(versions, version)) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("there is no HIP SDK {} in {}", version, sdks_folder.display()),
                versions.empty() ? "if AMD's own installer put it on this PC, remove it in Windows' list of apps"
                                 : "give one that is there: " + join(versions, ", "));
  }
  return store.remove(version);
}

}  // namespace zludapack::sdk
