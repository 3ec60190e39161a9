#pragma once

#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack {

/// A version as PEP 440 spells and orders them.
struct PackageVersion {
  int epoch = 0;
  Version release;
  std::optional<std::pair<std::string, int>> pre;  ///< "a", "b" or "rc", and its number
  std::optional<int> post;
  std::optional<int> dev;
  Strings local;

  static std::optional<PackageVersion> parse(std::string_view text);
  std::string normal_form() const;
  /// Takes one specifier, such as ">=1.2rc1". Nothing if it makes no sense.
  std::optional<bool> meets(const std::string& specifier) const;

  std::weak_ordering operator<=>(const PackageVersion& other) const;
  bool operator==(const PackageVersion& other) const { return std::is_eq(*this <=> other); }
};

}  // namespace zludapack
