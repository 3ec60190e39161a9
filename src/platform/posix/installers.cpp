#include "platform/installers.hpp"
#include "error/error.hpp"

namespace zludapack::inline platform {

SignatureVerdict check_authenticode(const Path& file) {
  throw Error(Fault::Unsuitable, "needs-windows", "only Windows can check the signature of " + file.display(),
              "do this with zludapack.exe, on the PC that has the card");
}

void read_cabinets(Strings /*names*/, const CabinetVisitor& /*visitor*/) {  // NOLINT(performance-*): as on Windows
  throw Error(Fault::Unsuitable, "needs-windows", "only Windows can read cabinets",
              "do this with zludapack.exe, on the PC that has the card");
}

std::unique_ptr<MsiDatabase> open_msi(const Path& file) {
  throw Error(Fault::Unsuitable, "needs-windows", "only Windows can read " + file.name(),
              "do this with zludapack.exe, on the PC that has the card");
}

bool lay_out_msi(const Path& /*file*/, const Path& /*folder*/) { return false; }

}  // namespace zludapack::inline platform
