#pragma once

#include <chrono>

#include "base/path.hpp"
#include "base/remedy.hpp"
#include "base/stream.hpp"

namespace zludapack {

/// How the layers below `cli/` speak to the user. Any thread may call it. This base class is silent.
class Reporter : public Interface {
 public:
  /// One past-tense line for a finished phase.
  virtual void note(const std::string& /*line*/) {}
  /// Shown only with `-v`.
  virtual void detail(const std::string& /*line*/) {}
  virtual void warn(const std::string& /*line*/, const Remedy& /*remedy*/ = {}) {}
  /// Files of the user's have moved, or in a dry run would move, to these paths below `root`.
  virtual void saved(const Path& /*root*/, const std::vector<std::string>& /*paths*/, bool /*is_dry_run*/) {}
  /// In bytes. `total` is 0 if it is not known.
  virtual void progress(const std::string& /*label*/, uint64_t /*done*/, uint64_t /*total*/) {}
  /// For work that comes in steps. It may be called often with the same count.
  virtual void counted(const std::string& /*label*/, size_t /*done*/, size_t /*total*/,
                       std::optional<std::chrono::duration<double>> /*left*/) {}
  /// Takes the line of progress away, before something is shown that does not pass through here.
  virtual void end_progress() {}
};

}  // namespace zludapack
