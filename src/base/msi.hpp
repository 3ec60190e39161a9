#pragma once

#include "base/path.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"

namespace zludapack {

/// A Windows Installer package, opened for reading. Nothing in it is run.
class MsiDatabase : public Interface {
 public:
  /// Those columns of every row. A null is an empty text.
  virtual std::vector<Strings> rows(const std::string& table, const Strings& columns) const = 0;
  /// A stream inside the package, such as a cabinet. It must not outlive this object.
  virtual std::unique_ptr<Source> stream(const std::string& name) const = 0;
};

/// Only Windows reads these; elsewhere it throws `needs-windows`.
std::unique_ptr<MsiDatabase> open_msi(const Path& file);
/// Has `msiexec /a` copy the package's files into a folder, which installs nothing. Returns whether that worked: for
/// some users who are not administrators it does not.
bool lay_out_msi(const Path& file, const Path& folder);

}  // namespace zludapack
