// uv tells why it failed in prose alone. All that we read of that prose is here, and tests run it on the pinned uv.
#pragma once

#include "error/error.hpp"
#include "util/text.hpp"

namespace zludapack::resolve {

struct Need {
  std::string by;  ///< the package that has it, or empty for the app
  std::string requirement;
};

Error git_missing(const std::string& app);

class UvFailure {
 public:
  explicit UvFailure(const std::string& printed);

  /// The requirements that its explanation of a conflict names.
  std::vector<Need> needs() const;
  bool names(const std::string& requirement) const;
  /// The package that could be had only by building it, where that was not allowed.
  std::string lacking_wheel() const;
  bool was_kept_from_building() const;
  /// The package whose build failed.
  std::string failed_build() const;
  bool is_of_network() const;
  /// The Python that a package asks for, such as "3.12".
  std::string wanted_python() const;

  /// With its true cause. The fix is text alone, since only the caller knows the request.
  Error as_error(const std::string& app, const Strings& empty_submodules) const;

 private:
  std::string between(std::string_view start, std::string_view ends) const;
  bool says_any(std::initializer_list<std::string_view> parts) const;
  std::string reason() const;

  std::string text_;  ///< from its first error on, in one line, and without markers
};

}  // namespace zludapack::resolve
