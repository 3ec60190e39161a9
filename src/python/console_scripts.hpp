#pragma once

#include "files/file_set.hpp"

namespace zludapack {

/// Gives each console script of the runtime's packages a program in `Scripts` that works wherever it is unpacked: an
/// .exe if the runtime has the launcher that pip uses, and else a .cmd.
void add_console_scripts(FileSet& runtime);

}  // namespace zludapack
