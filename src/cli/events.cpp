#include "cli/events.hpp"

#include "platform/system.hpp"
#include "util/json.hpp"
#include "util/threads.hpp"

namespace zludapack::cli {
namespace {

constexpr std::chrono::milliseconds kBeat{200};

void send_event(std::string_view phase, const std::string& label, uint64_t done, uint64_t total) {
  write_to(Stream::Err, dump_json({{"phase", phase}, {"label", label}, {"done", done}, {"total", total}}, -1) + "\n");
}

void send_event(const Progress& progress) {
  constexpr std::array kPhases{"download", "verify", "read", "unpack", "pack", "install", "test", "plan"};
  send_event(kPhases.at(static_cast<size_t>(progress.phase)), progress.label, progress.done, progress.total);
}

}  // namespace

Events::~Events() {
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_all();
  thread_.join();
}

void Events::progress(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unsent_,
                [&](const Progress& each) { return each.phase == progress.phase && each.label == progress.label; });
  unsent_.push_back(progress);
}

void Events::message(std::string_view kind, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  flush();
  if (kind == "error") last_.reset();
  send_event(kind, text, 0, 0);
}

void Events::flush() {
  for (const auto& progress : unsent_) send_event(last_.emplace(progress));
  unsent_.clear();
}

void Events::run() {
  std::string typed;
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, kBeat, [&] { return has_ended_; })) {
    // One large file can keep the work from telling anything.
    if (unsent_.empty() && last_) send_event(*last_);
    flush();
    typed += read_piped_input();
    const size_t whole = typed.rfind('\n') + 1;
    if (has_name(split(decode_text(typed.substr(0, whole)), '\n'), "cancel")) request_interrupt();
    typed.erase(0, whole);
  }
  flush();
}

}  // namespace zludapack::cli
