#pragma once

#include "doctor/patient.hpp"

namespace zludapack {

/// The packages that do not fit torch, that the hook hides, and that will not use the card.
Findings check_packages(const Patient& patient, const Catalog& catalog);

}  // namespace zludapack
