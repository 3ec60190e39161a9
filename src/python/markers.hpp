#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack {

/// What was asked for, by normalised name: of a lock file, and of the one package whose requirement is at hand.
struct Selection {
  Strings groups;
  Strings extras;
  std::string extra;
};

/// Evaluates a PEP 508 marker for that CPython on 64-bit Windows. Throws a usage error if it is malformed.
bool marker_holds(std::string_view marker, const Version& python, const Selection& selection = {});

/// Whether a version meets specifiers such as ">=3.9, !=3.10.*".
bool meets_specifiers(const Version& version, std::string_view specifiers);

}  // namespace zludapack
