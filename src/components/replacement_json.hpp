// A step's replacements as the state holds them. Their paths are held against the components once they are in a plan.
#pragma once

#include "change/replacement.hpp"
#include "util/json.hpp"

namespace zludapack {

/// Adds it to its step. One of format 2 is written as it was read, so that the exe of an app's older version can still
/// open the state after a rollback.
void add_to_step(Json& step, const Replacement& replacement);
std::vector<Replacement> replacements_in(const Json& step);

}  // namespace zludapack
