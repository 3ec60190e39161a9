#include "python/markers.hpp"

#include <fmt/format.h>

#include <map>

#include "error/error.hpp"
#include "python/package_version.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

constexpr std::string_view kOperatorCharacters = "<>=!~";

Error malformed(std::string_view text) {
  return usage_error(fmt::format("\"{}\" is not a valid marker or version specifier", text.substr(0, 200)),
                     "write the lock file again");
}

std::optional<bool> compare_texts(const std::string& left, const std::string& relation, const std::string& right) {
  if (relation == "==" || relation == "===") return left == right;
  if (relation == "!=") return left != right;
  if (relation == "<") return left < right;
  if (relation == "<=") return left <= right;
  if (relation == ">") return left > right;
  if (relation == ">=") return left >= right;
  return std::nullopt;
}

class Evaluator {
 public:
  Evaluator(std::string_view marker, const Version& python, const Selection& selection)
      : marker_(marker), rest_(marker), selection_(selection) {
    variables_ = {{"os_name", "nt"},
                  {"sys_platform", "win32"},
                  {"platform_system", "Windows"},
                  {"platform_machine", "AMD64"},
                  {"platform_release", "10"},
                  {"platform_version", "10.0"},
                  {"platform_python_implementation", "CPython"},
                  {"implementation_name", "cpython"},
                  {"implementation_version", python.first(3).str()},
                  {"python_full_version", python.first(3).str()},
                  {"python_version", python.first(2).str()},
                  {"extra", selection.extra},
                  {"extras", ""},
                  {"dependency_groups", ""}};
  }

  bool evaluate() {
    const bool result = any_of(0);
    if (!take().empty()) throw malformed(marker_);
    return result;
  }

 private:
  std::string take() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    if (rest_.empty()) return "";
    size_t length = 1;
    if (rest_[0] == '\'' || rest_[0] == '"') {
      length = rest_.find(rest_[0], 1) + 1;
      if (length == 0) throw malformed(marker_);
    } else if (contains(kOperatorCharacters, rest_[0])) {
      length = rest_.find_first_not_of(kOperatorCharacters);
    } else if (is_word(rest_.substr(0, 1), "_")) {
      length = rest_.find_first_of(" \t()'\"<>=!~");
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(token.size());
    return std::string(token);
  }

  bool accept(std::string_view token) {
    const std::string_view before = rest_;
    if (take() == token) return true;
    rest_ = before;
    return false;
  }

  bool any_of(int depth) {
    bool result = all_of(depth);
    while (accept("or")) result = all_of(depth) || result;
    return result;
  }

  bool all_of(int depth) {
    bool result = term(depth);
    while (accept("and")) result = term(depth) && result;
    return result;
  }

  bool term(int depth) {
    if (!accept("(")) return comparison();
    if (depth > 50) throw malformed(marker_);
    const bool result = any_of(depth + 1);
    if (!accept(")")) throw malformed(marker_);
    return result;
  }

  std::string value_of(const std::string& token) const {
    if (token.starts_with('\'') || token.starts_with('"')) return token.substr(1, token.size() - 2);
    const auto known = variables_.find(token);
    if (known == variables_.end()) throw malformed(marker_);
    return known->second;
  }

  bool comparison() {
    const std::string subject = take();
    const std::string left = value_of(subject);
    const bool negated = accept("not");
    const std::string relation = take();
    const std::string token = take();
    const std::string right = subject == "extra" ? normalise_package(value_of(token)) : value_of(token);
    if (relation == "in") {
      const bool is_set = token == "dependency_groups" || token == "extras";
      const Strings& chosen = token == "extras" ? selection_.extras : selection_.groups;
      const bool found = is_set ? contains(chosen, normalise_package(left)) : has_text(right, left);
      return found != negated;
    }
    const auto version = PackageVersion::parse(left);
    auto result = version ? version->meets(relation + right) : std::nullopt;
    if (!result) result = compare_texts(left, relation, right);
    if (!result || negated) throw malformed(marker_);
    return *result;
  }

  std::string_view marker_;
  std::string_view rest_;
  const Selection& selection_;
  std::map<std::string, std::string> variables_;
};

}  // namespace

bool marker_holds(std::string_view marker, const Version& python, const Selection& selection) {
  return Evaluator(marker, python, selection).evaluate();
}

bool meets_specifiers(const Version& version, std::string_view specifiers) {
  return std::ranges::all_of(split(specifiers, ','), [&](const std::string& specifier) {
    const auto result = PackageVersion{.release = version}.meets(specifier);
    if (!result) throw malformed(specifiers);
    return *result;
  });
}

}  // namespace zludapack
