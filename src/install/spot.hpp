#pragma once

#include "install/state.hpp"

namespace zludapack {

/// All that the planner knows about one path.
struct Spot {
  RelPath path;
  const FileRecord* had = nullptr;     ///< what the present install put there
  const FileRecord* wanted = nullptr;  ///< what the goal puts there
  std::optional<Original> original;
  std::optional<RelPath> keep_as;  ///< where ZLUDA looks for the original
  bool must_be_clear = false;      ///< nothing of ours goes there, and nothing else may stay
  bool is_orphan = false;          ///< it is of a hook whose state has been deleted
};

}  // namespace zludapack
