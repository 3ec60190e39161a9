#include "base/cabinet.hpp"

#include "base/error.hpp"

namespace zludapack {

void read_cabinets(Strings /*names*/, const CabinetVisitor& /*visitor*/) {  // NOLINT(performance-*): as on Windows
  throw Error(Fault::Unsuitable, "needs-windows", "only Windows can read cabinets",
              "do this with zludapack.exe, on the PC that has the card");
}

}  // namespace zludapack
