#pragma once

#include <chrono>

namespace zludapack {

/// Notes a Ctrl-C; safe in a signal handler. Returns whether it is the first.
bool request_interrupt();
void clear_interrupt();
/// Throws an `Interrupted` error after a Ctrl-C, so that work stops where it can clean up.
void check_interrupt();
/// Sleeps, unless interrupted.
void pause_for(std::chrono::milliseconds time);

/// While one lives, this thread ignores Ctrl-C: for undoing what the Ctrl-C cut short.
class InterruptShield {
 public:
  InterruptShield();
  InterruptShield(const InterruptShield&) = delete;
  InterruptShield& operator=(const InterruptShield&) = delete;
  ~InterruptShield();
};

}  // namespace zludapack
