#pragma once

#include "base/process.hpp"
#include "doctor/probe.hpp"

namespace zludapack {

/// One Python that runs installer/probe.py, and enters what that says into the test.
class ProbeWorker {
 public:
  using Clock = std::chrono::steady_clock;

  /// `folder` holds the plan.
  ProbeWorker(const Environment& env, const Path& folder, SelfTest& test, Reporter& reporter);

  /// Does not wait. False once Python has ended, or has hung.
  bool goes_on(std::chrono::seconds limit);
  /// If Python did not get as far as a check.
  const std::optional<ProbeStep>& failed_start() const { return failed_start_; }
  /// The check that it is at, if any, and for how long.
  const ProbeStep* check() const { return is_open_ ? check_ : nullptr; }
  std::chrono::duration<double> time_at_step() const { return Clock::now() - began_; }

 private:
  void hear(const std::string& line);
  void begin(const std::string& step);
  void settle(Verdict verdict, const std::string& detail);

  SelfTest& test_;
  Reporter& reporter_;
  std::unique_ptr<Child> python_;
  std::string unread_;
  std::string step_ = "starting";
  ProbeStep* check_ = nullptr;
  std::optional<ProbeStep> failed_start_;
  bool is_open_ = true;
  bool has_ended_ = false;
  std::string last_words_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace zludapack
