#include "fetch/arrival.hpp"

#include <utility>

namespace zludapack::fetch {
namespace {

/// A smaller file has come before a second request would be answered.
constexpr uint64_t kWorthReadingEarly = 16 * kMiB;
/// One request then brings a wheel's directory and its metadata, which stand at its end.
constexpr uint64_t kTailSize = 4 * kMiB;
constexpr uint64_t kWakingStep = 4 * kMiB;
constexpr uint64_t kSmallestPart = 64 * kKiB;

}  // namespace

class Arrival::Relay final : public Reporter {
 public:
  explicit Relay(Reporter& next) : next_(next) {}

  void watch(bool is_watched) {
    const std::scoped_lock lock(mutex_);
    is_watched_ = is_watched;
    for (const auto& line : std::exchange(held_, {})) next_.note(line);
  }

  void note(const std::string& line) override {
    const std::scoped_lock lock(mutex_);
    is_watched_ ? next_.note(line) : held_.push_back(line);
  }
  void detail(const std::string& line) override { next_.detail(line); }
  void warn(const std::string& line, const Fix& fix) override { next_.warn(line, fix); }
  void progress(const Progress& progress) override {
    if (is_watched_) next_.progress(progress);
  }

 private:
  Reporter& next_;
  std::mutex mutex_;
  std::atomic<bool> is_watched_ = false;
  Strings held_;
};

Arrival::Arrival(const Fetcher& fetcher, Download download)
    : relay_(std::make_unique<Relay>(fetcher.reporter())), fetcher_(fetcher.reporting_to(*relay_)) {
  try {
    thread_ = std::async(std::launch::async, [this, wanted = std::move(download)] { run(wanted); });
  } catch (const std::system_error&) {
    throw std::bad_alloc();  // There was no memory for its stack.
  }
}

Arrival::~Arrival() {
  stops_ = true;
  thread_.wait();
}

void Arrival::run(const Download& download) {
  const StopSignal signal(stops_);
  const auto grown = [&](const Download& source, const Path& file, uint64_t arrived, uint64_t size) {
    if (is_lost_ || size < kWorthReadingEarly) return;
    const uint64_t before = arrived_.exchange(arrived);
    if (size_ == 0) {
      file_ = open_file(file);
      source_ = source;
      size_ = size;
    }
    // Bytes come in pieces of 16 KiB, and waking the readers for each would take longer than the download.
    if (before / kWakingStep != arrived / kWakingStep) changed_.notify_all();
  };
  const auto lost = [&] {
    const std::scoped_lock lock(file_mutex_);
    is_lost_ = true;
    file_.reset();
  };
  try {
    fetched_ = fetcher_.fetch_file(download, {grown, lost});
  } catch (...) {
    failure_ = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  has_ended_ = true;
  changed_.notify_all();
}

void Arrival::wait_until(const std::function<bool()>& condition) const {
  while (!has_ended_ && !condition()) {
    check_interrupt();
    std::unique_lock lock(mutex_);
    if (!has_ended_) changed_.wait_for(lock, std::chrono::milliseconds(50));
  }
  if (has_ended_ && failure_) std::rethrow_exception(failure_);
}

void Arrival::watch(bool is_watched) { relay_->watch(is_watched); }

bool Arrival::is_worth_reading_early() {
  wait_until([&] { return size_ > 0 || is_lost_; });
  return !is_lost_ && !has_ended_;
}

Fetched Arrival::wait() {
  watch();
  wait_until([] { return false; });
  return fetched_.value();
}

size_t Arrival::read_at(uint64_t offset, std::span<char> buffer) const {
  buffer = buffer.first(std::min<uint64_t>(buffer.size(), size() - std::min(offset, size())));
  if (buffer.empty()) return 0;
  const uint64_t end = offset + buffer.size();
  if (skips_ahead_ && end > arrived()) return read_ahead(offset, buffer);
  wait_until([&] { return arrived_ >= end || is_lost_; });
  const std::shared_lock lock(file_mutex_);
  if (!file_) throw bad_archive("its download has started again");
  return file_->read_at(offset, buffer);
}

size_t Arrival::read_ahead(uint64_t offset, std::span<char> buffer) const {
  const std::scoped_lock lock(parts_mutex_);
  for (const auto& [start, bytes] : parts_) {
    if (start <= offset && offset + buffer.size() <= start + bytes.size())
      return bytes.copy(buffer.data(), buffer.size(), offset - start);
  }
  const ByteSpan range{std::min(offset, size() - kTailSize),
                       std::min(size(), offset + std::max<uint64_t>(buffer.size(), kSmallestPart))};
  // One quiet try, since waiting for the whole file does as well.
  FetchSettings settings = fetcher_.settings();
  settings.retries = 0;
  Reporter silent;
  StringSink part;
  if (!Fetcher(fetcher_.disk(), settings, silent).read_range(source_, range, part))
    throw bad_archive("its server sends no parts");
  return (parts_[range.begin] = std::move(part.text)).copy(buffer.data(), buffer.size(), offset - range.begin);
}

}  // namespace zludapack::fetch
