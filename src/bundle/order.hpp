#pragma once

#include "base/file_set.hpp"

namespace zludapack {

/// The files of a runtime in the order that compresses best: Python's modules, each beside its cached bytecode, and
/// then the rest by extension and name. The pointers are into `files`.
std::vector<const FileEntry*> packing_order(const FileSet& files);

}  // namespace zludapack
