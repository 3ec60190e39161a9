// Work on several threads, and Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace zludapack::inline util {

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

/// While one lives, this thread also takes the flag for a Ctrl-C: for work whose result nobody wants any more.
class StopSignal {
 public:
  explicit StopSignal(const std::atomic<bool>& flag);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

 private:
  const std::atomic<bool>* outer_;
};

unsigned default_jobs();

/// Calls `work(0)` to `work(count - 1)` on up to `jobs` threads. After a failure it starts no more, and throws it.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

/// Runs tasks on up to `jobs` threads, and hands back their results in the order that they were added.
template <typename Result>
class OrderedWork {
 public:
  explicit OrderedWork(unsigned jobs) : jobs_(jobs) {}
  OrderedWork(const OrderedWork&) = delete;
  OrderedWork& operator=(const OrderedWork&) = delete;

  // Not std::jthread and its stop token: built with MinGW 12, those hang now and then.
  ~OrderedWork() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    wake_.notify_all();
    lock.unlock();
    for (auto& thread : threads_) thread.join();
  }

  /// Whether there is enough to keep every thread busy while the caller deals with `spare` results.
  bool is_full(size_t spare = 1) const { return results_.size() >= jobs_ + spare; }
  bool empty() const { return results_.empty(); }

  template <typename Task>
  void add(Task task) {
    const std::scoped_lock lock(mutex_);
    results_.push_back(waiting_.emplace_back(std::move(task)).get_future());
    try {
      if (threads_.size() < jobs_) threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      throw std::bad_alloc();  // There was no memory for its stack.
    }
    wake_.notify_one();
  }

  /// Waits for the oldest task, and throws what it threw.
  Result take() {
    auto oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      wake_.wait(lock, [&] { return stopping_ || !waiting_.empty(); });
      if (stopping_) return;
      auto task = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  unsigned jobs_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::deque<std::packaged_task<Result()>> waiting_;
  std::deque<std::future<Result>> results_;
  std::vector<std::thread> threads_;
};

}  // namespace zludapack::inline util
