#pragma once

#include "cli/finding_report.hpp"
#include "doctor/probe.hpp"

namespace zludapack {

struct SelfTestOptions {
  std::optional<int> jobs, seconds;

  void declare(Flags& flags);
  SelfTestRequest request(const std::string& kind) const;
};

/// The card and each check, as lines and under the JSON key `probe`, without the findings. The lines leave out
/// those that are right, unless it `lists_all`.
void say_checks(Reply& reply, const SelfTest& test, bool lists_all = false);
/// The same, and then the findings. It sets `found_problem` if one is an error.
void say_self_test(Reply& reply, const SelfTest& test);

}  // namespace zludapack
