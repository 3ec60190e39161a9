#include "base/msi.hpp"

#include "base/error.hpp"

namespace zludapack {

std::unique_ptr<MsiDatabase> open_msi(const Path& file) {
  throw Error(Fault::Unsuitable, "needs-windows", "only Windows can read " + file.name(),
              "do this with zludapack.exe, on the PC that has the card");
}

bool lay_out_msi(const Path& /*file*/, const Path& /*folder*/) { return false; }

}  // namespace zludapack
