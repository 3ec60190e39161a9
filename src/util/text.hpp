#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zludapack::inline util {

using Strings = std::vector<std::string>;

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

/// ASCII letters only; see `fold_case` for file names.
std::string lower(std::string_view text);
std::string upper(std::string_view text);
/// Defined by the platform, which has the tables.
std::string unicode_lower(std::string_view text);
/// A key under which two names are equal if Windows takes them for one file.
std::string fold_case(std::string_view name);
bool same_name(std::string_view a, std::string_view b);
bool has_name(const Strings& names, std::string_view name);

std::string trim(std::string_view text, std::string_view characters = " \t\r\n");
/// The trimmed pieces between separators, without the empty ones.
Strings split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);
/// "a, b and 3 more".
std::string join_some(const Strings& pieces, size_t most = 3);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// Non-empty, and made of ASCII letters, digits and `extra`.
bool is_word(std::string_view text, std::string_view extra);
std::optional<uint64_t> parse_number(std::string_view text);

/// `*` and `?` stay within one part of a path, `**` crosses parts. Letter case does not matter.
bool matches_glob(std::string_view pattern, std::string_view path);

bool is_utf8(std::string_view bytes);
/// Between UTF-8 and the platform's wide characters.
std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);
/// A text file's content as UTF-8, going by the byte order mark that Windows' editors and shells write.
std::string decode_text(std::string_view bytes);
/// Escapes whatever a terminal would obey or fail to show.
std::string printable(std::string_view text);

std::string format_size(uint64_t bytes);
/// "1 file", "2 files".
std::string count_of(uint64_t count, std::string_view noun);

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

inline bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace zludapack::inline util
