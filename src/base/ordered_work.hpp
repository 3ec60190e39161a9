#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace zludapack {

/// Runs tasks on up to `jobs` threads, and hands back their results in the order that they were added.
template <typename Result>
class OrderedWork {
 public:
  explicit OrderedWork(unsigned jobs) : jobs_(jobs) {}

  /// Whether there is enough to keep every thread busy while the caller deals with one result.
  bool is_full() const { return results_.size() > jobs_; }
  bool empty() const { return results_.empty(); }

  template <typename Task>
  void add(Task task) {
    const std::scoped_lock lock(mutex_);
    results_.push_back(waiting_.emplace_back(std::move(task)).get_future());
    if (threads_.size() < jobs_) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
    wake_.notify_one();
  }

  /// Waits for the oldest task, and throws what it threw.
  Result take() {
    auto oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
      auto task = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      task();
      lock.lock();
    }
  }

  unsigned jobs_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<Result()>> waiting_;
  std::deque<std::future<Result>> results_;
  std::vector<std::jthread> threads_;  // last, so that they stop before the rest goes
};

}  // namespace zludapack
