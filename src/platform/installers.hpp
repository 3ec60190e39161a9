// Signatures, cabinets and MSIs, which only Windows' own code reads.
#pragma once

#include "platform/disk.hpp"
#include "util/text.hpp"

namespace zludapack::inline platform {

struct SignatureVerdict {
  /// Why Windows does not accept the signature, in words that follow the file's name. Empty if it does.
  std::string problem;
  /// The organisation in the leaf certificate of an accepted signature.
  std::string organisation;
};

/// Asks Windows about the signature inside a program. Elsewhere it throws `needs-windows`.
SignatureVerdict check_authenticode(const Path& file);

struct CabinetVisitor {
  /// The bytes of the cabinet that has this name. Throws if there is none.
  std::function<Bytes(const std::string& name)> cabinet;
  /// Where a file's bytes go, or null to pass it over. In an MSI's cabinet its name is a key, and not a path.
  std::function<std::unique_ptr<OutputFile>(const std::string& name)> file;
};

/// Reads Microsoft cabinets with Windows' own code, and follows a set from one to the next. libarchive reads no set,
/// refuses equal files that are stored once, and gives wrong bytes past 1 GiB of LZX. Elsewhere it throws.
void read_cabinets(Strings names, const CabinetVisitor& visitor);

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

}  // namespace zludapack::inline platform
