#pragma once

// Each copy is an archive of one file: that writes far less, and a scanner that removes a DLL does not match its copy.

#include "base/file_set.hpp"

namespace zludapack {

RelPath store_path(const Digest& digest);
/// The bytes to keep at `store_path`.
Content store_copy(const Content& content);
/// The file's bytes, if the environment has a sound copy of them.
std::optional<Content> open_stored(const Path& root, const FileRecord& file);

}  // namespace zludapack
