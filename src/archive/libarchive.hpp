#pragma once

// What the reader and the writer share about libarchive's C interface.

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>
#include <exception>
#include <string>

namespace zludapack::archive {

/// Carries an exception from a callback to the caller, since none may cross libarchive's frames.
class CallbackGuard {
 public:
  template <typename Work>
  la_int64_t run(const Work& work) noexcept {
    try {
      return static_cast<la_int64_t>(work());
    } catch (...) {
      caught_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void rethrow() const {
    if (caught_) std::rethrow_exception(caught_);
  }

 private:
  std::exception_ptr caught_;
};

inline std::string error_text(::archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr ? text : "no reason given";
}

}  // namespace zludapack::archive
