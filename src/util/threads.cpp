#include "util/threads.hpp"

#include <algorithm>
#include <atomic>

#include "error/error.hpp"

namespace zludapack::inline util {
namespace {

std::atomic<bool> interrupted = false;
thread_local int shields = 0;

}  // namespace

bool request_interrupt() { return !interrupted.exchange(true); }

void clear_interrupt() { interrupted = false; }

void check_interrupt() {
  if (interrupted && shields == 0) {
    throw Error(Fault::Interrupted, "cancelled", "stopped at your request", "try again when you are ready");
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

unsigned default_jobs() {
  // Each job holds buffers of tens of megabytes, and past this many the disk is the limit.
  return std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
}

void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  // With both policies, a thread that cannot be started leaves its share to the others.
  for (size_t i = 1; i < std::min<size_t>(jobs, count); ++i)
    others.push_back(std::async(std::launch::async | std::launch::deferred, drain));
  drain();
  for (auto& other : others) other.get();
}

}  // namespace zludapack::inline util
