#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zludapack::inline util {

/// The leading dotted numbers of a text: "2.7.1+cu118" gives 2.7.1. Missing parts count as zero.
class Version {
 public:
  Version() = default;
  explicit Version(std::string_view text);

  size_t size() const { return parts_.size(); }
  bool empty() const { return parts_.empty(); }
  int operator[](size_t index) const { return index < parts_.size() ? parts_[index] : 0; }
  Version first(size_t count) const;
  std::string str() const;

  std::weak_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  std::vector<int> parts_;
};

/// Whether the text is exactly `parts` dotted numbers.
bool is_version(std::string_view text, size_t parts);

}  // namespace zludapack::inline util
