#pragma once

#include "base/file_set.hpp"
#include "catalog/build.hpp"
#include "hip/gpu.hpp"

namespace zludapack {

/// A community pack of rocBLAS kernels (.7z, .zip or a folder), as `library/...` and perhaps `rocblas.dll`.
FileSet load_kernel_pack(const Path& pack);
/// The names in its `library`.
Strings kernel_names(const FileSet& pack);
/// Throws unless the pack serves this build and GPU, from this environment.
void check_kernel_pack(const FileSet& pack, const std::string& name, const Build& build, const std::optional<Gpu>& gpu,
                       const Path& root);

}  // namespace zludapack
