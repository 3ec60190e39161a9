#pragma once

#include "cli/view.hpp"

namespace zludapack {

class WindowView final : public View {
 public:
  Answer ask(const Page& page) override;
  std::optional<Path> ask_for_folder() override;
  /// On another thread, so that the window never freezes.
  Reply carry_out(const Work& work) override;
  bool is_window() const override { return true; }

 private:
  /// The next page tells of the files that were saved, and has the warnings among its details.
  Strings saved_, warnings_;
};

}  // namespace zludapack
