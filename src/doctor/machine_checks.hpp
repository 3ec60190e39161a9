#pragma once

#include "doctor/setup.hpp"

namespace zludapack {

/// The driver, the GPU and its kernels: what fails only once the DLLs have loaded.
Findings check_machine(const Setup& setup, const Catalog& catalog);

}  // namespace zludapack
