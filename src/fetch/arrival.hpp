#pragma once

#include <atomic>
#include <shared_mutex>

#include "fetch/fetcher.hpp"
#include "util/threads.hpp"

namespace zludapack::fetch {

/// A file that is being fetched on a thread of its own, and can be read meanwhile. Destroying it stops that thread.
///
/// What is read here has NOT been verified, and may not even be of the file that `wait` returns in the end.
/// A read waits for its bytes, and throws `bad-archive` if the fetch has thrown them away.
class Arrival final : public RandomAccess {
 public:
  /// It keeps its notes and its progress to itself until it is watched, so that several can share one reporter.
  Arrival(const Fetcher& fetcher, Download download);
  ~Arrival() override;

  void watch(bool is_watched = true);
  /// Waits for the first bytes. False if the file is small, is whole by now, or cannot be read early.
  bool is_worth_reading_early();
  /// Until this is called, a read of what is yet to come asks the server for that part, and does not wait.
  void stop_skipping_ahead() { skips_ahead_ = false; }
  /// How many bytes from the start can be read without waiting.
  uint64_t arrived() const { return arrived_; }
  bool has_ended() const { return has_ended_; }
  /// Watches it to its end, and throws what the fetch threw.
  Fetched wait();
  /// After `wait` and the last read: whether every read was of the very file that has now been verified.
  bool has_read_verified_file() const { return size_ > 0 && !is_lost_ && parts_.empty(); }

  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override;

 private:
  class Relay;

  void run(const Download& download);
  void wait_until(const std::function<bool()>& condition) const;
  size_t read_ahead(uint64_t offset, std::span<char> buffer) const;

  std::unique_ptr<Relay> relay_;
  Fetcher fetcher_;
  std::atomic<bool> stops_ = false;
  std::atomic<bool> skips_ahead_ = true;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::atomic<uint64_t> arrived_ = 0;
  std::atomic<bool> is_lost_ = false;

  Download source_;  ///< with the address that has answered; these and `file_` are set before the size is
  std::atomic<uint64_t> size_ = 0;

  std::optional<Fetched> fetched_;  ///< one of these two is set before it has ended
  std::exception_ptr failure_;
  std::atomic<bool> has_ended_ = false;

  /// Windows cannot replace a file that is open, so no read may still hold it once it is lost.
  mutable std::shared_mutex file_mutex_;
  Bytes file_;

  mutable std::mutex parts_mutex_;
  mutable std::map<uint64_t, std::string> parts_;  ///< those that were skipped to, by offset

  std::future<void> thread_;
};

}  // namespace zludapack::fetch
