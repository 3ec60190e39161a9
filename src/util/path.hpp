#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace zludapack::inline util {

/// Defined by the platform.
extern const char kPathSeparator;

/// A path that is safe to join to a folder on any platform: it stays inside, and Windows can store it.
class RelPath {
 public:
  static constexpr size_t kMaxLength = 1024;

  /// Throws a `BadData` error that says what is wrong.
  explicit RelPath(std::string text);
  /// Why the text is not such a path, if it is not.
  static std::optional<std::string_view> problem(std::string_view text);

  const std::string& str() const { return text_; }
  /// With the platform's separators.
  std::string display() const;
  /// Equal for two paths that Windows takes for one.
  std::string key() const;
  std::string name() const;
  std::optional<RelPath> parent() const;
  /// What follows `folder`, if this path is inside it.
  std::optional<RelPath> below(const RelPath& folder) const;

  RelPath operator/(std::string_view tail) const { return RelPath(text_ + "/" + std::string(tail)); }
  RelPath operator/(const RelPath& tail) const { return *this / tail.text_; }
  auto operator<=>(const RelPath&) const = default;

 private:
  std::string text_;
};

/// Whether the text is a safe file name with no folder in it.
bool is_bare_name(std::string_view text);

/// A path on this machine, in UTF-8 and with `/` between its parts.
class Path {
 public:
  Path() = default;
  explicit Path(std::string_view text);

  const std::string& str() const { return text_; }
  std::string display() const;
  bool empty() const { return text_.empty(); }
  bool is_absolute() const;
  std::string name() const;
  Path parent() const;
  /// What follows `folder`, if this path is inside it.
  std::optional<std::string> below(const Path& folder) const;

  Path operator/(std::string_view tail) const;
  Path operator/(const RelPath& tail) const { return *this / tail.str(); }
  /// `other` as it is meant by a file that lies in this folder.
  Path resolve(const Path& other) const { return other.is_absolute() ? other : *this / other.text_; }
  auto operator<=>(const Path&) const = default;

 private:
  std::string text_;
};

}  // namespace zludapack::inline util
