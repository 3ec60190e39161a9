#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/pace.hpp"
#include "base/reporter.hpp"
#include "cli/output_options.hpp"

namespace zludapack {

/// Everything that goes to stderr. Whatever it is given is shown as text.
class Console : public Reporter {
 public:
  explicit Console(const OutputOptions& options) : options_(options) {}

  void note(const std::string& line) override;
  void detail(const std::string& line) override;
  void warn(const std::string& line, const Remedy& remedy = {}) override;
  void saved(const Path& root, const Strings& paths, bool is_dry_run) override;
  void progress(const std::string& label, uint64_t done, uint64_t total) override;
  void counted(const std::string& label, size_t done, size_t total,
               std::optional<std::chrono::duration<double>> left) override;
  void end_progress() override;
  void report(const Error& error);

  const Strings& warnings() const { return warnings_; }
  /// They belong to the result of whatever command runs, even if that fails.
  const Strings& saved_paths() const { return saved_paths_; }
  const Strings& saved_lines() const { return saved_lines_; }

 protected:
  /// "1.2 GB of 2.8 GB, 3 min left", with the share that is done if that is known. Called under the lock.
  virtual void show_progress(const std::string& label, const std::string& amount, std::optional<double> share);
  virtual bool is_progress_due();

 private:
  void print(std::string_view colour, std::string_view label, const std::string& line);

  const OutputOptions& options_;
  std::mutex mutex_;
  Strings warnings_;
  Strings saved_paths_;
  Strings saved_lines_;
  bool bar_is_shown_ = false;
  std::map<std::string, Pace> paces_;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

}  // namespace zludapack
