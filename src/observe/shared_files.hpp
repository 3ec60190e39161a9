// The large binaries of torch that apps share, and what has become of them.
#pragma once

#include "observe/app_files.hpp"
#include "torch/sharing.hpp"

namespace zludapack::observe {

enum class Reach {
  Link,  ///< only the apps from which a link can lead into the environment
  Copy,
};

struct OtherTorches {
  torch::Lenders lenders;
  /// By torch's version: the most that one of them has to share, in bytes.
  std::map<std::string, uint64_t> sizes;
};

/// Those of the user's other apps. `build` is the ZLUDA that this one is to have, if that is known.
OtherTorches find_other_torches(const python::Environment& env, Reach reach, const catalog::Build* build = nullptr);

/// The shareable files that differ from RECORD, as it describes them. A torch that is the user's own answers only for
/// those that are linked. In one of ours any counts, since the app that wrote through the link may be gone.
std::vector<FileRecord> find_overwritten_files(const python::Environment& env, const components::State& state,
                                               const python::Torch& torch, Depth depth);

}  // namespace zludapack::observe
