#pragma once

#include <map>
#include <mutex>

#include "report/wording.hpp"
#include "util/progress.hpp"
#include "util/text.hpp"

namespace zludapack::report {

/// Puts what work reports into words, and keeps what belongs to its result. Each view shows them in its own way.
class Recorder : public Reporter {
 public:
  void warn(const std::string& problem, const Fix& fix = {}) override;
  void saved(const Path& root, const Strings& paths, bool is_dry_run) override;
  void progress(const Progress& progress) override;

  const Strings& warnings() const { return warnings_; }
  /// They belong to the result of whatever runs, even if that fails.
  const Strings& saved_paths() const { return saved_paths_; }
  const Lines& saved_lines() const { return saved_lines_; }

 protected:
  virtual void show_warning(const std::string& /*line*/) {}
  /// These two are called under the lock. `activity` is such as "Downloading torch", and `amount` "1.2 GB of 2.8 GB".
  virtual bool is_progress_due() { return true; }
  virtual void show_progress(const Progress& progress, const std::string& activity, const std::string& amount) = 0;

  std::mutex mutex_;

 private:
  Strings warnings_;
  Strings saved_paths_;
  Lines saved_lines_;
  std::map<std::pair<Phase, std::string>, Pace> paces_;
};

}  // namespace zludapack::report
