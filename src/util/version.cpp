#include "util/version.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace zludapack::inline util {

Version::Version(std::string_view text) {
  const char* at = text.data();
  const char* end = text.data() + text.size();
  while (at != end && *at != '-') {
    int part = 0;
    const auto result = std::from_chars(at, end, part);
    if (result.ec != std::errc()) break;
    parts_.push_back(part);
    if (result.ptr == end || *result.ptr != '.') break;
    at = result.ptr + 1;
  }
}

Version Version::first(size_t count) const {
  Version result = *this;
  result.parts_.resize(count);
  return result;
}

std::string Version::str() const { return fmt::format("{}", fmt::join(parts_, ".")); }

std::weak_ordering Version::operator<=>(const Version& other) const {
  for (size_t i = 0; i < std::max(size(), other.size()); ++i) {
    if ((*this)[i] != other[i]) return (*this)[i] <=> other[i];
  }
  return std::weak_ordering::equivalent;
}

bool is_version(std::string_view text, size_t parts) {
  const Version version(text);
  return version.size() == parts && version.str() == text;
}

}  // namespace zludapack::inline util
