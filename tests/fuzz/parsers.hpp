#pragma once

#include <functional>
#include <string>
#include <vector>

namespace zludapack {

/// One of the parsers that we wrote. For any input, it must return or throw an `Error`.
struct Parser {
  std::string name;
  std::function<void(const std::string&)> parse;
  std::vector<std::string> seeds;  ///< inputs that it accepts
};

std::vector<Parser> all_parsers();

}  // namespace zludapack
