#include "python/requirement.hpp"

#include <fmt/format.h>

#include <charconv>
#include <climits>
#include <utility>

#include "error/error.hpp"
#include "platform/disk.hpp"
#include "python/wheel.hpp"

namespace zludapack::python {
namespace {

class VersionScanner {
 public:
  explicit VersionScanner(std::string_view text) : rest(text) {}

  bool accept(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  /// A number that follows `before`. Without one, nothing is consumed.
  std::optional<int> number(std::string_view before = "") {
    if (!rest.starts_with(before) || rest.substr(before.size()).starts_with('-')) return std::nullopt;
    int value = 0;
    const auto [end, error] = std::from_chars(rest.data() + before.size(), rest.data() + rest.size(), value);
    if (error != std::errc()) return std::nullopt;
    rest.remove_prefix(static_cast<size_t>(end - rest.data()));
    return value;
  }

  /// A part such as ".post1" or "rc", under any of its spellings.
  std::optional<int> part(const Strings& spellings) {
    for (const std::string separator : {"", ".", "-", "_"}) {
      if (std::ranges::none_of(spellings, [&](const std::string& word) { return accept(separator + word); })) continue;
      for (const char* before : {"", ".", "-", "_"}) {
        if (const auto value = number(before)) return value;
      }
      return 0;
    }
    return std::nullopt;
  }

  std::string_view rest;
};

auto order_key(const PackageVersion& version) {
  // 1.0.dev1 comes before 1.0a1, and 1.0 after it.
  const auto pre = version.pre.value_or(std::pair(version.dev && !version.post ? "" : "z", 0));
  std::vector<std::pair<std::optional<uint64_t>, std::string>> local;
  for (const auto& part : version.local) local.emplace_back(parse_number(part), parse_number(part) ? "" : part);
  return std::tuple(version.epoch, version.release, pre, version.post, version.dev.value_or(INT_MAX), local);
}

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

std::optional<PackageVersion> PackageVersion::parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  VersionScanner scanner(lowered);
  PackageVersion version;
  scanner.accept("v");
  auto part = scanner.number();
  if (part && scanner.accept("!")) version.epoch = *std::exchange(part, scanner.number());
  std::vector<int> numbers;
  for (; part; part = scanner.number(".")) numbers.push_back(*part);
  version.release = Version(fmt::format("{}", fmt::join(numbers, ".")));
  for (const Strings& spellings : {Strings{"alpha", "a"}, {"beta", "b"}, {"preview", "pre", "c", "rc"}}) {
    if (const auto number = version.pre ? std::nullopt : scanner.part(spellings))
      version.pre = {spellings.back(), *number};
  }
  version.post = scanner.number("-");
  if (!version.post) version.post = scanner.part({"post", "rev", "r"});
  version.dev = scanner.part({"dev"});
  if (scanner.accept("+")) {
    const std::string local =
        replace_all(replace_all(std::string(std::exchange(scanner.rest, "")), "-", "."), "_", ".");
    version.local = split(local, '.');
    if (!is_word(local, ".") || join(version.local, ".") != local) return std::nullopt;
  }
  return numbers.empty() || !scanner.rest.empty() ? std::nullopt : std::optional(version);
}

std::string PackageVersion::normal_form() const {
  std::string text = (epoch == 0 ? "" : fmt::format("{}!", epoch)) + release.str();
  if (pre) text += fmt::format("{}{}", pre->first, pre->second);
  if (post) text += fmt::format(".post{}", *post);
  if (dev) text += fmt::format(".dev{}", *dev);
  return local.empty() ? text : text + "+" + join(local, ".");
}

std::optional<bool> PackageVersion::meets(const std::string& specifier) const {
  const std::string relation = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  const auto wanted = parse(replace_all(specifier.substr(relation.size()), ".*", ""));
  if (!wanted || !contains(Strings{"==", "===", "!=", "~=", "<", "<=", ">", ">="}, relation)) return std::nullopt;
  const auto starts_alike = [&](size_t parts) { return release.first(parts) == wanted->release.first(parts); };
  PackageVersion own = *this;
  // Only a specifier with a label, as in `==2.7.1+cu128`, means one build.
  if (wanted->local.empty()) own.local.clear();
  const bool is_equal = specifier.ends_with(".*") ? starts_alike(wanted->release.size()) : own == *wanted;
  if (relation == "!=") return !is_equal;
  if (relation == "~=") return own >= *wanted && starts_alike(wanted->release.size() - 1);
  return (contains(relation, '=') && is_equal) || (contains(relation, '<') && own < *wanted) ||
         (contains(relation, '>') && own > *wanted);
}

std::weak_ordering PackageVersion::operator<=>(const PackageVersion& other) const {
  return order_key(*this) <=> order_key(other);
}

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

Requirement::Requirement(const std::string& text) {
  const size_t end = std::min(text.find(';'), text.size());
  const size_t name_end = std::min(text.find_first_of(" \t[(<>=!~@"), end);
  package = normalise_package(text.substr(0, name_end));
  const std::string rest = text.substr(name_end, end - name_end);
  const size_t extras_end = rest.find(']') + 1;
  for (const auto& extra : split(trim(rest.substr(0, extras_end), " \t[]"), ','))
    extras.push_back(normalise_package(extra));
  if (!contains(rest, '@')) specifiers = split(trim(rest.substr(extras_end), " \t()"), ',');
  marker = trim(text.substr(end), "; \t");
}

bool Requirement::applies(const Version& python, const std::string& extra) const {
  bool holds = marker.empty();
  if (!holds) try_to([&] { holds = marker_holds(marker, python, {.extra = extra}); });
  return holds;
}

std::string Requirement::exact_version() const {
  const bool is_exact = specifiers.size() == 1 && specifiers[0].starts_with("==") && !specifiers[0].ends_with('*');
  return is_exact ? trim(specifiers[0], "= ") : "";
}

bool Requirement::is_met_by(const std::string& version) const {
  const auto parsed = PackageVersion::parse(version);
  return !parsed ||
         std::ranges::all_of(specifiers, [&](const std::string& one) { return parsed->meets(one).value_or(true); });
}

}  // namespace zludapack::python
