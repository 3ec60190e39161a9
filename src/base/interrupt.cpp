#include "base/interrupt.hpp"

#include <atomic>
#include <thread>

#include "base/error.hpp"

namespace zludapack {
namespace {

std::atomic<bool> interrupted = false;
thread_local int shields = 0;

}  // namespace

bool request_interrupt() { return !interrupted.exchange(true); }

void clear_interrupt() { interrupted = false; }

void check_interrupt() {
  if (interrupted && shields == 0) {
    throw Error(Fault::Interrupted, "cancelled", "stopped at your request", "run the same command to start again");
  }
}

void pause_for(std::chrono::milliseconds time) {
  constexpr std::chrono::milliseconds kSlice(50);
  for (; time.count() > 0; time -= kSlice) {
    check_interrupt();
    std::this_thread::sleep_for(std::min(time, kSlice));
  }
}

InterruptShield::InterruptShield() { ++shields; }

InterruptShield::~InterruptShield() { --shields; }

}  // namespace zludapack
