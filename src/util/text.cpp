#include "util/text.hpp"

#include <fmt/format.h>
#include <utf8cpp/utf8.h>

#include <charconv>
#include <cstring>

namespace zludapack::inline util {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

/// What cannot be converted must not vanish, so it becomes a byte that makes every reader refuse the text.
template <typename Units>
std::string to_utf8(Units begin, Units end) {
  std::string text;
  try {
    if constexpr (sizeof(*begin) == 2) {
      utf8::utf16to8(begin, end, std::back_inserter(text));
    } else {
      utf8::utf32to8(begin, end, std::back_inserter(text));
    }
  } catch (const utf8::exception&) {
    text += '\xff';
  }
  return text;
}

std::string from_utf16(std::string_view bytes) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), units.size() * 2);
  return to_utf8(units.begin(), units.end());
}

/// C1 controls, and the marks that reverse the direction of a line.
bool is_unicode_control(std::string_view c) {
  return (c >= "\u0080" && c <= "\u009f") || (c >= "\xe2\x80\xa8" && c <= "\xe2\x80\xae") ||  // NOLINT
         (c >= "\xe2\x81\xa6" && c <= "\xe2\x81\xa9");                                        // NOLINT
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

std::string fold_case(std::string_view name) { return is_ascii(name) ? lower(name) : unicode_lower(name); }

bool same_name(std::string_view a, std::string_view b) { return fold_case(a) == fold_case(b); }

bool has_name(const Strings& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& other) { return same_name(other, name); });
}

std::string trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(characters) - first + 1));
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (auto piece = trim(text.substr(start, end - start)); !piece.empty()) pieces.push_back(std::move(piece));
    start = end + 1;
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string join_some(const Strings& pieces, size_t most) {
  if (pieces.size() < 2) return join(pieces, "");
  const size_t shown = std::min(most, pieces.size() - 1);
  const size_t rest = pieces.size() - shown;
  return fmt::format("{} and {}", fmt::join(pieces.data(), pieces.data() + shown, ", "),
                     rest == 1 ? pieces.back() : fmt::format("{} more", rest));
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return done == 0 ? text : result.append(text, done);
}

bool is_word(std::string_view text, std::string_view extra) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || contains(extra, c);
  });
}

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool matches_glob(std::string_view pattern, std::string_view path) {
  const std::string glob = fold_case(pattern);
  const std::string text = fold_case(path);
  // reached[i]: the pattern so far matches the first i bytes. Unlike backtracking, this cannot take for ever.
  std::vector<char> reached(text.size() + 1, 0);
  reached[0] = 1;
  for (size_t at = 0; at < glob.size();) {
    const std::string_view rest = std::string_view(glob).substr(at);
    const size_t width = rest.starts_with("**/") ? 3 : rest.starts_with("**") ? 2 : 1;
    std::vector<char> next(reached.size(), 0);
    bool open = false;
    for (size_t i = 0; i <= text.size(); ++i) {
      const bool after_slash = i > 0 && text[i - 1] == '/';
      if (rest[0] == '*') {
        open = reached[i] != 0 || (open && (width > 1 || !after_slash));
        next[i] = static_cast<char>(open && (width < 3 || reached[i] != 0 || after_slash));
      } else if (i > 0 && reached[i - 1] != 0) {
        next[i] = static_cast<char>(rest[0] == '?' ? !after_slash : rest[0] == text[i - 1]);
      }
    }
    if (!contains(next, 1)) return false;
    reached = std::move(next);
    at += width;
  }
  return reached.back() != 0;
}

bool is_utf8(std::string_view bytes) { return is_ascii(bytes) || utf8::is_valid(bytes); }

std::wstring widen(std::string_view text) {
  const std::string valid = utf8::replace_invalid(text);
  std::wstring wide;
  if constexpr (sizeof(wchar_t) == 2) {
    utf8::utf8to16(valid.begin(), valid.end(), std::back_inserter(wide));
  } else {
    utf8::utf8to32(valid.begin(), valid.end(), std::back_inserter(wide));
  }
  return wide;
}

std::string narrow(std::wstring_view text) { return to_utf8(text.begin(), text.end()); }

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes.substr(2));
  if (bytes.starts_with("\xfe\xff")) {
    std::string swapped(bytes.substr(2));
    for (size_t i = 1; i < swapped.size(); i += 2) std::swap(swapped[i - 1], swapped[i]);
    return from_utf16(swapped);
  }
  return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::string_view character = text.substr(0, first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 1);
    const bool shown = first >= 0x20 && first != 0x7f && is_utf8(character) && !is_unicode_control(character);
    result += shown ? std::string(character) : fmt::format("\\x{:02x}", first);
    text.remove_prefix(shown ? character.size() : 1);
  }
  return result;
}

std::string format_size(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return fmt::format("{:.1f} GB", size / 1e9);
  if (size >= 1e6) return fmt::format("{:.1f} MB", size / 1e6);
  return size >= 1e3 ? fmt::format("{:.0f} kB", size / 1e3) : count_of(bytes, "byte");
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace zludapack::inline util
