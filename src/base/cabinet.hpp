#pragma once

#include <functional>

#include "base/disk.hpp"
#include "base/text.hpp"

namespace zludapack {

struct CabinetVisitor {
  /// The bytes of the cabinet that has this name. Throws if there is none.
  std::function<Bytes(const std::string& name)> cabinet;
  /// Where a file's bytes go, or null to pass it over. In an MSI's cabinet its name is a key, and not a path.
  std::function<std::unique_ptr<OutputFile>(const std::string& name)> file;
};

/// Reads Microsoft cabinets with Windows' own code, and follows a set from one to the next. libarchive reads no set,
/// refuses equal files that are stored once, and gives wrong bytes past 1 GiB of LZX. Elsewhere it throws.
void read_cabinets(Strings names, const CabinetVisitor& visitor);

}  // namespace zludapack
