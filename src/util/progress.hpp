#pragma once

#include <chrono>
#include <deque>

#include "error/error.hpp"
#include "util/path.hpp"
#include "util/stream.hpp"

namespace zludapack::inline util {

enum class Phase { Download, Verify, Read, Unpack, Pack, Install, Test, Plan };

/// How far one piece of work has come.
struct Progress {
  Phase phase = Phase::Download;
  std::string label;  ///< what is being worked on
  uint64_t done = 0;
  uint64_t total = 0;                                 ///< 0 if it is not known
  std::optional<std::chrono::duration<double>> left;  ///< if the work knows better than its pace shows

  bool counts_bytes() const { return phase < Phase::Install; }
};

/// How work speaks to a view. Any thread may call it. This base class is silent.
class Reporter : public Interface {
 public:
  /// One past-tense line for a finished phase.
  virtual void note(const std::string& /*line*/) {}
  /// Shown only with `-v`.
  virtual void detail(const std::string& /*line*/) {}
  virtual void warn(const std::string& /*line*/, const Fix& /*fix*/ = {}) {}
  /// Files of the user's have moved, or in a dry run would move, to these paths below `root`.
  virtual void saved(const Path& /*root*/, const std::vector<std::string>& /*paths*/, bool /*is_dry_run*/) {}
  /// It may be called often with the same count.
  virtual void progress(const Progress& /*progress*/) {}
  /// Takes the line of progress away, before something is shown that does not pass through here.
  virtual void end_progress() {}
};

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

}  // namespace zludapack::inline util
