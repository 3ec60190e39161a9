#pragma once

#include "cli/view.hpp"

namespace zludapack {

class TerminalView final : public View {
 public:
  explicit TerminalView(Reporter& reporter) : reporter_(reporter) {}

  /// Throws `Interrupted` if the input ends, or on Ctrl-C.
  Answer ask(const Page& page) override;
  std::optional<Path> ask_for_folder() override;
  Reply carry_out(const Work& work) override { return work.run(reporter_); }
  bool is_window() const override { return false; }

 private:
  Reporter& reporter_;
};

}  // namespace zludapack
