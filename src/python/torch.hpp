#pragma once

#include "error/error.hpp"
#include "python/environment.hpp"
#include "python/record.hpp"

namespace zludapack::python {

/// What `torch/version.py` assigns.
struct TorchBuild {
  std::string version;
  std::string cuda;  ///< empty for None
  std::string hip;
  bool for_linux = false;

  bool is_rocm() const { return !hip.empty() || has_text(version, "+rocm"); }
  /// "ROCm", "CUDA 11.8" or "the CPU only".
  std::string kind() const { return is_rocm() ? "ROCm" : cuda.empty() ? "the CPU only" : "CUDA " + cuda; }
};

TorchBuild parse_torch_version(std::string_view text);

enum class TorchPlace { Own, Linked, BasePython, UserSite };

struct Torch {
  TorchBuild build;
  Path folder;
  Path real_folder;  ///< with links resolved
  TorchPlace place = TorchPlace::Own;
  std::optional<Record> record;  ///< nothing unless pip or uv installed it
  std::string installer;

  bool from_conda() const { return installer == "conda"; }
  Path lib() const { return locate(folder, "lib"); }
  const RecordRow* row_of_dll(const std::string& name) const;
  /// Visits its RECORD, and for AMD's torch those of the packages that hold its libraries and kernels.
  void for_each_record(const std::function<void(const Record&)>& visit) const;
};

/// How a site-packages is read. A dry run reads it as it would be.
struct SiteReader {
  std::function<Strings()> names;
  std::function<std::optional<std::string>(const std::string& path)> text;
};

/// The torch in the environment's own site-packages. It is there only if `torch/version.py` is.
std::optional<Torch> own_torch(const Environment& env);
std::optional<Torch> own_torch(const Environment& env, const SiteReader& site);
/// The torch that the environment's Python imports.
std::optional<Torch> find_torch(const Environment& env);
/// A torch in the user's own site-packages, if this Python can see that folder.
std::optional<Path> user_site_torch(const Environment& env);

/// Why ZLUDA cannot serve this build, if it cannot. `zluda` names it in the message.
std::optional<Error> build_problem(const TorchBuild& build, const Strings& cuda_versions, const std::string& zluda);
/// The same for an environment. Neither says how to fix it.
std::optional<Error> torch_problem(const Environment& env, const std::optional<Torch>& torch,
                                   const Strings& cuda_versions, const std::string& zluda);
/// That an environment has no torch for Windows, or one that is built for something else. `needs` says what it needs.
Error other_kind_of_torch(const Environment& env, const std::optional<Torch>& torch, const std::string& needs);

/// What the label of a wheel's version, such as "+cu126", tells. Nothing if it has none.
std::optional<TorchBuild> build_of_label(const std::string& version);

/// The package's `.dist-info` folder. A broken upgrade can leave two, so the right version goes first.
std::optional<Path> dist_info(const Path& site, const std::string& package, const std::string& version = "");

}  // namespace zludapack::python
