// The packages that cannot work on ZLUDA, from installer/hook/packages.json.
#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack {

struct HidingRule {
  std::string package;  ///< normalised
  std::string module;
  std::string why;
  Version since;  ///< empty if it holds for every version, on every torch
  Version needs_torch;

  bool holds(const Version& version, const Version& torch) const {
    return since.empty() || (version >= since && torch < needs_torch);
  }
};

struct PackageRules {
  std::vector<HidingRule> hidden;
  Strings off_the_card;  ///< packages that load, and cannot use ZLUDA
};

PackageRules package_rules();

}  // namespace zludapack
