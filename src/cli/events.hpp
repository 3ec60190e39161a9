#pragma once

#include <condition_variable>
#include <thread>

#include "util/progress.hpp"

namespace zludapack::cli {

/// `--progress json`: one object a line on stderr, and "cancel" from stdin. docs/hosts.md describes both.
class Events {
 public:
  Events() : thread_([this] { run(); }) {}
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events();

  void progress(const Progress& progress);
  /// `kind` is "note", "warning", "error" or "hint".
  void message(std::string_view kind, const std::string& text);

 private:
  void run();
  /// Under the lock.
  void flush();

  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::vector<Progress> unsent_;  ///< the latest of each piece of work
  std::optional<Progress> last_;
  std::thread thread_;  ///< last, so that it starts once the rest is there
};

}  // namespace zludapack::cli
