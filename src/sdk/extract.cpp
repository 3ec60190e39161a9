#include "sdk/extract.hpp"

#include <fmt/format.h>

#include "archive/reader.hpp"
#include "base/interrupt.hpp"
#include "base/tree_writer.hpp"
#include "sdk/installer.hpp"
#include "sdk/package.hpp"

namespace zludapack {
namespace {

constexpr ArchiveLimits kLimits{100'000, 4 * kGiB, 24 * kGiB};

const std::vector<PackageRule>& package_rules() {
  // The core is mostly a compiler. Its header is how `open_sdk` knows the version.
  static const std::vector<PackageRule> rules{
      {"LibrariesRuntime", "ROCm_Libs_RT.msi", "bin/rocblas.dll", {"**"}},
      {"RTCRuntime", "ROCm_RTC_RT.msi", "bin/hiprtc*.dll", {"**"}},
      {"SDKCore", "ROCm_SDK_Core.msi", "bin/hipInfo.exe", {"bin/hipInfo.exe", "include/hip/hip_version.h"}}};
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
    reporter_.progress("Reading AMD's installer", std::min(read_, size()), size());
    return count;
  }

 private:
  Bytes file_;
  ByteRange range_;
  Reporter& reporter_;
  mutable uint64_t read_ = 0;
};

/// The archive is solid, so one pass takes each MSI and every cabinet beside it.
void extract_packages(Disk& disk, const Path& installer, const Path& folder, Reporter& reporter) {
  const auto take = [&](const RelPath& path, uint64_t /*size*/, Source& source) {
    for (const auto& rule : package_rules()) {
      const auto is = [&](const std::string& name) {
        return matches_glob("**/" + rule.folder + "/" + name, path.str());
      };
      if (!is(rule.name) && !is("*.cab")) continue;
      const Path target = folder / rule.folder / path.name();
      if (exists(target)) throw unknown_layout(fmt::format("it has {} twice", path.name()));
      make_folders(disk, target.parent());
      const auto file = disk.create(target);
      copy(source, *file);
      file->close();
    }
  };
  read_archive(std::make_shared<ArchiveBytes>(installer, reporter), installer.display(), kLimits, 1, {.file = take});
}

ExtractedSdk extract_files(Disk& disk, const Path& packages_folder, const Path& parent, Reporter& reporter) {
  std::vector<MsiPackage> packages;
  uint64_t total = 0;
  for (const auto& rule : package_rules()) {
    const Path file = packages_folder / rule.folder / rule.name;
    if (!is_file(file)) throw unknown_layout(fmt::format("it has no {}/{}", rule.folder, rule.name));
    total += packages.emplace_back(file, rule).total_size();
  }
  // `open_sdk` falls back on the folder's name for the version.
  const Version named(packages.front().root_name());
  ExtractedSdk sdk{parent / (named.empty() ? "sdk" : named.str())};
  TreeWriter writer(disk, sdk.folder, 1);
  EntryChecker checker(kLimits);
  uint64_t done = 0;
  const auto write = [&](const RelPath& listed, uint64_t size, Source& source) {
    // Packages can share a file, and spell a folder in different letter cases.
    const RelPath path = spelled(sdk.folder, listed);
    if (is_file(sdk.folder / path)) return;
    checker.add_file(path, size);
    writer.write(path, [&](Sink& file) {
      Sha256 hash(&file);
      for (auto block = source.next(); !block.empty(); block = source.next()) {
        check_interrupt();
        hash.write(block);
        done += block.size();
        reporter.progress("Unpacking the HIP SDK", std::min(done, total), total);
      }
      sdk.files.push_back({path, size, hash.finish()});
    });
  };
  for (const auto& package : packages) package.read_files(write);
  writer.finish();
  return sdk;
}

}  // namespace

ExtractedSdk extract_sdk(Disk& disk, const Path& installer, const Path& work, Reporter& reporter) {
  extract_packages(disk, installer, work / "packages", reporter);
  try {
    return extract_files(disk, work / "packages", work / "new", reporter);
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
    throw error.within(installer.display());
  }
}

}  // namespace zludapack
