#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

namespace zludapack {

/// How fast one piece of work has gone in its last seconds. What was done before the first `mark`, as by an earlier
/// run, does not count.
class Pace {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void mark(Time now, uint64_t done);
  /// "1.2 GB of 2.8 GB, 11.0 MB/s, 3 min left", as far as that is known. `total` is 0 if it is not.
  std::string describe(uint64_t total) const;

 private:
  struct Mark {
    Time time;
    uint64_t done = 0;
  };
  std::deque<Mark> earlier_;
  Mark last_;
};

/// In seconds.
std::string format_time(double time);
/// "12 of 35, about 4 min left".
std::string describe_count(size_t done, size_t total, std::optional<std::chrono::duration<double>> left);

}  // namespace zludapack
