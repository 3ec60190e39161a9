#include "base/remedy.hpp"

namespace zludapack {

Remedy Remedy::then(const Remedy& next) const {
  Remedy both = *this;
  both.steps.insert(both.steps.end(), next.steps.begin(), next.steps.end());
  both.alternatives.insert(both.alternatives.end(), next.alternatives.begin(), next.alternatives.end());
  return both;
}

Remedy Remedy::or_else(const Remedy& other) const {
  if (empty()) return other;
  Remedy either = *this;
  if (!other.empty()) either.alternatives.push_back(other.steps);
  either.alternatives.insert(either.alternatives.end(), other.alternatives.begin(), other.alternatives.end());
  return either;
}

Remedy to_run(std::vector<std::string> command, std::string advice) {
  return Action{.advice = std::move(advice), .command = std::move(command)};
}

Remedy to_pass(std::string advice, std::vector<std::string> flags) {
  return Action{.advice = std::move(advice), .flags = std::move(flags)};
}

Remedy to_get(std::string advice, std::string link) {
  return Action{.advice = std::move(advice), .link = std::move(link)};
}

}  // namespace zludapack
