// What an examination or a self-test has found.
#pragma once

#include "operations/examine.hpp"
#include "report/wording.hpp"

namespace zludapack::report {

/// What is installed, and what is kept for undoing.
Lines describe_status(const operations::Examination& found);
/// The versions that a bug report needs, as one line or none.
Lines describe_versions(const observe::Observation& seen);

std::string_view verdict_name(observe::Verdict verdict);
/// The card and each check. It leaves out those that are right, unless it `lists_all`.
Lines describe_self_test(const observe::SelfTest& test, bool lists_all = false);

/// The lines to paste into a bug report, without their paths and tokens.
Lines bug_report(const observe::Observation& seen, assess::Problems problems, const observe::SelfTest& test = {});

}  // namespace zludapack::report
