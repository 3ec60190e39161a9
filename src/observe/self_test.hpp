#pragma once

#include "platform/disk.hpp"
#include "python/environment.hpp"
#include "util/progress.hpp"

namespace zludapack::observe {

/// A first run compiles kernels for up to 30 minutes.
inline constexpr std::chrono::seconds kSelfTestLimit{2700};

enum class Verdict { NotRun, Right, Wrong, Failed, Crashed, Hung, NoGpu };

std::string_view verdict_name(Verdict verdict);

/// One step of the self-test, and how it ended.
struct TestStep {
  std::string name;
  Strings remedies;  ///< these two as in `Check`
  uint64_t megabytes = 0;
  Verdict verdict = Verdict::NotRun;
  std::chrono::duration<double> time{};
  std::string detail;  ///< the distance from the CPU's result, the error, or Python's last words

  bool has_failed() const { return verdict != Verdict::Right && verdict != Verdict::NotRun; }
};

struct SelfTest {
  std::string python;
  bool hook_ran = false;
  Strings groups;  ///< those in force
  std::string card;
  std::optional<uint64_t> memory;
  std::optional<uint64_t> gflops;  ///< in float16
  std::map<std::string, uint64_t>
      gains;          ///< by kind of work: the speed with the timed group, in hundredths of that without
  unsigned jobs = 0;  ///< the most Pythons that ran at once
  std::vector<TestStep> checks;
  std::optional<TestStep> failed_start;  ///< if Python did not get as far as a check
  std::optional<Error> failure;          ///< if Python could not be run at all
};

struct SelfTestRequest {
  std::string kind;                             ///< one of `kinds_of_work`
  std::optional<unsigned> jobs;                 ///< by default, as many as the cores and the memory allow
  std::chrono::seconds limit = kSelfTestLimit;  ///< a step that takes longer counts as hung
  std::optional<Strings> only;                  ///< the checks to run, if not all of that kind
  std::optional<std::string> trial;  ///< a choice of groups, in place of what an earlier self-test has decided
  std::string timed_group = "fast";
};

/// Runs installer/self_test.py in several of the environment's Pythons at once, since ZLUDA compiles in one thread of a
/// process. Each takes the largest check that is left, and one that a check kills or hangs is replaced.
SelfTest run_self_test(Disk& disk, const python::Environment& env, const SelfTestRequest& request, Reporter& reporter);

}  // namespace zludapack::observe
