#pragma once

#include "error/error.hpp"
#include "files/file_set.hpp"

namespace zludapack::observe {

/// A community pack of rocBLAS kernels (.7z, .zip or a folder), as `library/...` and perhaps `rocblas.dll`.
FileSet load_kernel_pack(const Path& pack);
FileSet load_kernel_pack(const Bytes& archive, const std::string& name);

struct PackFacts {
  std::string name;
  Strings kernels;          ///< the names in its `library`
  std::optional<int> rocm;  ///< that its `rocblas.dll` is for, if that can be told
  size_t longest_path = 0;
  std::optional<Digest> sha256;  ///< of its archive, if it was just read from one
};

PackFacts facts_of_pack(const FileSet& pack, const std::string& name);
Error bad_pack(const std::string& message, Fix fix);

}  // namespace zludapack::observe
