#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack {

/// A line of `Requires-Dist`: `name[extras] (specifiers) ; marker`.
struct Requirement {
  std::string package;  ///< normalised, as the extras are
  Strings extras;
  Strings specifiers;
  std::string marker;

  explicit Requirement(const std::string& text);

  /// For that CPython on Windows, and a package that was asked for with that extra. Not if pip could not read it.
  bool applies(const Version& python, const std::string& extra = "") const;
  bool is_met_by(const std::string& version) const;
  std::string text() const { return package + join(specifiers, ","); }
};

}  // namespace zludapack
