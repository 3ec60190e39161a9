#pragma once

// One of the MSIs in AMD's installer. Its cabinets know files only by key; its tables say where each belongs.

#include <map>

#include "platform/installers.hpp"

namespace zludapack::sdk {

/// Which MSI, and what to take from it. All but `name` are patterns for `matches_glob`.
struct PackageRule {
  std::string folder;  ///< the name of the one that holds it in the installer
  std::string name;
  std::string sign;  ///< a file of the SDK; the folders above it vary, and this finds the SDK's own
  Strings keep;
};

/// A file to keep, as the tables describe it.
struct PackagedFile {
  RelPath path;  ///< in the SDK
  uint64_t size = 0;
  std::string md5;  ///< empty if they have none
};

/// Where a file's bytes go, or null to pass it over.
using OpenPackagedFile = std::function<std::unique_ptr<OutputFile>(const PackagedFile&)>;

class MsiPackage {
 public:
  /// Reads the tables. Cabinets that are not inside the MSI must lie beside it.
  MsiPackage(const Path& file, const PackageRule& rule);

  /// Of the files to keep.
  uint64_t total_size() const { return total_size_; }
  /// The name that the package gives the SDK's folder, which is usually its version.
  const std::string& root_name() const { return root_name_; }
  /// Writes and closes each file to keep. Throws if the cabinets lack one.
  void read_files(const OpenPackagedFile& open) const;
  /// The same through `msiexec /a`, which first lays out the whole package in `folder`.
  void read_files_by_msiexec(const Path& folder, const OpenPackagedFile& open) const;

 private:
  Bytes open_cabinet(const std::string& name, const Strings& media) const;

  Path file_;
  std::string sign_;
  std::unique_ptr<MsiDatabase> database_;
  std::map<std::string, PackagedFile> files_by_key_;
  std::string root_name_;
  uint64_t total_size_ = 0;
};

}  // namespace zludapack::sdk
