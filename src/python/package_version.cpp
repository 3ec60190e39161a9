#include "python/package_version.hpp"

#include <fmt/format.h>

#include <charconv>
#include <climits>
#include <utility>

namespace zludapack {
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

}  // namespace zludapack
