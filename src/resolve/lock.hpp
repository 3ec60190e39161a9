// A venv of ours has a `pylock.toml` (PEP 751), as uv wrote it, but without torch's three packages and without
// credentials. Its table [tool.zludapack], format 1, holds the other members of `Lock`, under their names.
#pragma once

#include "torch/swap.hpp"

namespace zludapack::resolve {

inline constexpr std::string_view kLockName = "pylock.toml";

struct LockedPackage {
  std::string name;
  std::string version;  ///< empty for one from a folder
  std::optional<uint64_t> size;
  bool must_be_built = false;
  std::string table;  ///< its text in the file

  /// Never for one from a folder, which has no version to go by.
  bool is_among(const std::vector<torch::InstalledPackage>& installed) const;
};

/// What uv is given to read.
struct Inputs {
  Strings requirements;            ///< files, by their paths from the app's folder
  Strings without;                 ///< packages that the user has left out
  std::string digest;              ///< of what those files say
  std::set<std::string> unhidden;  ///< packages that the app is to get, though its backend cannot run them

  bool operator==(const Inputs&) const = default;
};

struct Lock {
  Inputs inputs;
  std::string torch;           ///< the release that the packages fit
  bool overrules_app = false;  ///< the user named that release
  Strings family;              ///< those of torch, torchvision and torchaudio that the app needs
  std::vector<torch::Demand> demands;
  std::vector<LockedPackage> packages;
  Strings also_fits;  ///< earlier releases of torch, for which the same packages were chosen
  /// Known only before the user agrees, and never stored: what uv could not look into without building it.
  Strings unbuilt;
};

/// The packages of a lock that uv has written into `folder`.
std::vector<LockedPackage> read_packages(const std::string& text, const Path& folder, const Version& python);
/// A lock of these alone, for uv to install.
std::string format_packages(const std::vector<LockedPackage>& packages);

/// Nothing if the venv has none of ours. It leaves out the packages.
std::optional<Lock> read_lock(const Path& venv);
std::string format_lock(const Lock& lock, const Path& venv);

/// With their digest. It covers the folder's own path for an app that is installed as a package, which holds that path.
Inputs read_inputs(const Path& folder, Strings requirements, Strings without);

}  // namespace zludapack::resolve
