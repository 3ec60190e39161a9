#pragma once

#include "error/error.hpp"
#include "util/text.hpp"

namespace zludapack::inline util {

/// A value in a TOML file that a user may have typed. Every complaint about it names the file, the line and the key.
class TomlValue {
 public:
  static TomlValue parse(std::string_view text, const std::string& file);

  /// For a table.
  std::optional<TomlValue> find(std::string_view key) const;
  TomlValue at(std::string_view key) const;
  Strings keys() const;
  /// Throws on any other key, suggesting the nearest.
  void allow_keys(const Strings& allowed) const;

  bool is_text() const;
  std::string text() const;
  int64_t number(int64_t least, int64_t most) const;
  bool flag() const;
  std::vector<TomlValue> items() const;
  Strings texts() const;

  /// These give an empty result if the key is absent.
  std::string text_at(std::string_view key) const;
  Strings texts_at(std::string_view key) const;
  std::vector<TomlValue> items_at(std::string_view key) const;

  /// A table's keys and values, as a text that `parse` takes.
  std::string table_text() const;

  [[noreturn]] void fail(const std::string& problem, const Fix& fix = "correct that line") const;

 private:
  struct Node;
  explicit TomlValue(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace zludapack::inline util
