#pragma once

#include "cli/options.hpp"
#include "report/recorder.hpp"

namespace zludapack {

/// Everything that goes to stderr. Whatever it is given is shown as text.
class Console final : public Recorder {
 public:
  explicit Console(const OutputOptions& options) : options_(options) {}

  void note(const std::string& line) override;
  void detail(const std::string& line) override;
  void end_progress() override;
  void report(const Error& error);

 private:
  void show_warning(const std::string& line) override { print("33", "warning: ", line); }
  bool is_progress_due() override;
  void show_progress(const Progress& progress, const std::string& activity, const std::string& amount) override;
  void print(std::string_view colour, std::string_view label, const std::string& line);

  const OutputOptions& options_;
  bool bar_is_shown_ = false;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

}  // namespace zludapack
