#include "util/threads.hpp"

#include <algorithm>
#include <utility>

#include "error/error.hpp"

namespace zludapack::inline util {
namespace {

std::atomic<bool> interrupted = false;
thread_local int shields = 0;
thread_local const std::atomic<bool>* stop_flag = nullptr;

}  // namespace

bool request_interrupt() { return !interrupted.exchange(true); }

void clear_interrupt() { interrupted = false; }

void check_interrupt() {
  if ((interrupted || (stop_flag != nullptr && *stop_flag)) && shields == 0) {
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

StopSignal::StopSignal(const std::atomic<bool>& flag) : outer_(std::exchange(stop_flag, &flag)) {}

StopSignal::~StopSignal() { stop_flag = outer_; }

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
