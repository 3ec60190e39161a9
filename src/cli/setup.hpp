#pragma once

#include "cli/course.hpp"

namespace zludapack {

/// What `setup` would go by without any flag.
CourseSettings settings_from_variables();

}  // namespace zludapack
