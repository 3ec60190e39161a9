#include "util/progress.hpp"

#include <fmt/format.h>

#include <cmath>

#include "util/text.hpp"

namespace zludapack::inline util {

using std::chrono::seconds;

std::string format_time(double time) {
  if (time < 60) return fmt::format("{} s", std::ceil(time));
  const auto minutes = static_cast<uint64_t>(std::lround(std::min(time, 1e9) / 60));
  return minutes < 60 ? fmt::format("{} min", minutes) : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string describe_count(size_t done, size_t total, std::optional<std::chrono::duration<double>> left) {
  if (total == 0) return "please wait";
  return fmt::format("{} of {}{}", done, total, left ? fmt::format(", about {} left", format_time(left->count())) : "");
}

void Pace::mark(Time now, uint64_t done) {
  if (done < last_.done) earlier_.clear();
  last_ = {now, done};
  if (earlier_.empty() || now - earlier_.back().time >= seconds(1)) earlier_.push_back(last_);
  while (earlier_.size() > 1 && now - earlier_[1].time >= seconds(10)) earlier_.pop_front();
}

std::string Pace::describe(uint64_t total) const {
  const std::string amount = format_size(last_.done) + (total == 0 ? "" : " of " + format_size(total));
  const Mark first = earlier_.empty() ? last_ : earlier_.front();
  const std::chrono::duration<double> time = last_.time - first.time;
  if (time < seconds(1) || last_.done == first.done) return amount;
  const double speed = static_cast<double>(last_.done - first.done) / time.count();
  const std::string left =
      total > last_.done ? fmt::format(", {} left", format_time(static_cast<double>(total - last_.done) / speed)) : "";
  return fmt::format("{}, {}/s{}", amount, format_size(static_cast<uint64_t>(speed)), left);
}

}  // namespace zludapack::inline util
