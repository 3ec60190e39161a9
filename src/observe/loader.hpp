#pragma once

#include <functional>

#include "hip/hip.hpp"
#include "pe/image.hpp"

namespace zludapack::observe {

// Who supplies a DLL, going by its name.
inline bool is_sdk_library(const std::string& dll) { return hip::matches_any({"roc*.dll", "hip*.dll"}, dll); }

inline bool is_driver_runtime(const std::string& dll) { return matches_glob("amdhip64*.dll", dll); }

inline bool is_vc_runtime(const std::string& dll) {
  return hip::matches_any({"vcruntime140*.dll", "msvcp140*.dll", "vcomp140.dll", "concrt140.dll"}, dll);
}
inline bool is_api_set(const std::string& dll) { return hip::matches_any({"api-ms-*", "ext-ms-*"}, dll); }

struct LoadFailure {
  enum class Kind { Missing, Damaged, NoExport };
  Kind kind = Kind::Missing;
  std::vector<Path> importers;  ///< from the DLL that was asked for, down to the one that needs the culprit
  std::string dll;              ///< the culprit
  Path file;                    ///< where it is, unless it is missing
  std::string detail;           ///< what is wrong with it, or the symbol that it lacks
};

/// A model of one process's DLL loading, from the files alone. As on Windows, a name that is loaded stays loaded and
/// wins over any search, and a load that fails leaves nothing behind.
class Loader {
 public:
  /// `is_given` says which imports to take on trust when they are not found.
  Loader(std::optional<Path> system_folder, std::function<bool(const std::string&)> is_given)
      : system_folder_(std::move(system_folder)), is_given_(std::move(is_given)) {}

  /// Loads a DLL by its full path, and looks for what it imports in `folders`, in that order.
  std::optional<LoadFailure> load(const Path& dll, const std::vector<Path>& folders);
  std::optional<Path> search(const std::string& name, const std::vector<Path>& folders);

 private:
  struct Attempt {
    const std::vector<Path>& folders;
    std::map<std::string, Path> loaded;
    std::vector<Path> importers;
    std::optional<LoadFailure> failure;
  };
  bool is_part_of_windows(const Path& dll) const;
  const pe::PeImage* map_file(const Path& dll, Attempt& attempt);
  bool load_file(const Path& dll, Attempt& attempt);
  bool import_from(const std::string& name, const Strings& symbols, Attempt& attempt, int forwards);

  std::optional<Path> system_folder_;
  std::function<bool(const std::string&)> is_given_;
  std::map<std::string, Path> loaded_;
  std::map<Path, pe::PeImage> images_;
};

}  // namespace zludapack::observe
