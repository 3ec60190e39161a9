#pragma once

// The copies are compressed: that writes a third as much, and an antivirus that removes a DLL leaves its copy alone.

#include "base/file_set.hpp"

namespace zludapack {

RelPath store_path(const Digest& digest);
/// The bytes to keep at `store_path`.
Content store_copy(const Content& content, const std::string& name);
/// The file's bytes, if the environment has a sound copy of them.
std::optional<Content> open_stored(const Path& root, const FileRecord& file);

}  // namespace zludapack
