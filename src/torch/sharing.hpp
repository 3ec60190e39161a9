// Apps on one drive share torch's large binaries, as hard links.
#pragma once

#include "catalog/build.hpp"
#include "python/torch.hpp"

namespace zludapack::torch {

/// Where other apps should have files of these hashes. Only their RECORDs say so, and nothing has been hashed yet.
struct Lenders {
  std::multimap<Digest, Path> files;
  std::vector<catalog::AliasRule> aliases;  ///< all that zludapack or a script may lay down

  /// One of them that has been hashed just now, and is this file.
  std::optional<Path> find(const FileRecord& file) const;
};

/// Whether it is a large binary of torch that no alias replaces: a script's `copy /y` would write through a link.
/// `path` is from the environment's root.
bool may_be_shared(const RelPath& path, uint64_t size, const std::vector<catalog::AliasRule>& aliases);
/// Those of an installed torch, as their RECORDs describe them.
std::vector<FileRecord> shareable_files(const python::Torch& torch, const std::vector<catalog::AliasRule>& aliases);

}  // namespace zludapack::torch
