#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

namespace zludapack {

/// Evaluates a PEP 508 marker for that CPython on 64-bit Windows, with no extras and the given dependency groups.
/// Throws a usage error if it is malformed.
bool marker_holds(std::string_view marker, const Version& python, const Strings& groups = {});

/// Whether a version meets specifiers such as ">=3.9, !=3.10.*".
bool meets_specifiers(const Version& version, std::string_view specifiers);

}  // namespace zludapack
