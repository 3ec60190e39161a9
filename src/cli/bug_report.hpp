#pragma once

#include "doctor/doctor.hpp"
#include "doctor/probe.hpp"

namespace zludapack {

/// Of a path, it keeps at most the name of a program's own file.
std::string without_paths(std::string_view line);
/// The lines to paste into a bug report, without their paths.
Strings bug_report(const Environment& env, const Diagnosis& diagnosis, const SelfTest& test);

}  // namespace zludapack
