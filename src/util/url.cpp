#include "util/url.hpp"

#include <curl/curl.h>

#include "util/text.hpp"

namespace zludapack::inline util {
namespace {

std::string take(char* text) {
  const std::shared_ptr<char> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

std::string url_decode(std::string_view text) {
  return take(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr));
}

/// A URL as libcurl reads it, so that what we check is what it connects to. All parts of a malformed one are empty.
class ParsedUrl {
 public:
  explicit ParsedUrl(std::string_view text) { set(CURLUPART_URL, text); }

  explicit operator bool() const { return is_good_; }
  std::string get(CURLUPart part) const {
    char* text = nullptr;
    if (is_good_) curl_url_get(handle_.get(), part, &text, 0);
    return take(text);
  }
  void set(CURLUPart part, std::string_view text) {
    is_good_ = is_good_ && curl_url_set(handle_.get(), part, std::string(text).c_str(),
                                        CURLU_ALLOW_SPACE | CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK;
  }
  void clear(CURLUPart part) { curl_url_set(handle_.get(), part, nullptr, 0); }

 private:
  std::shared_ptr<CURLU> handle_{curl_url(), curl_url_cleanup};
  bool is_good_ = true;
};

// libcurl takes a drive or a server in a `file:` URL only on Windows, and a manifest must mean the same everywhere.
/// Not through libcurl, since an address in an error is often one that it would refuse.
std::string host_and_name(std::string_view address) {
  const std::string_view start = address.substr(0, address.find('/'));
  const size_t colon = start.find(':');
  // A password can hold a slash, and a git address can end in @branch.
  const bool is_cut_password =
      colon != std::string_view::npos && !contains(start, '@') && !parse_number(start.substr(colon + 1));
  const size_t user_end = address.substr(0, address.find('/', is_cut_password ? address.find('@') : 0)).rfind('@');
  address.remove_prefix(user_end + 1);
  const Strings parts = split(address.substr(0, address.find_first_of("?#")), '/');
  if (parts.size() < 2) return join(parts, "");
  const bool ends_in_file = contains(parts.back(), '.');
  return parts[0] + (parts.size() > 2 || !ends_in_file ? "/..." : "") + (ends_in_file ? "/" + parts.back() : "");
}

bool is_file_url(std::string_view text) { return lower(text.substr(0, 5)) == "file:"; }

std::string encode_path(std::string_view path) { return replace_all(url_encode(path), "%2F", "/"); }

}  // namespace

bool is_url(std::string_view text) {
  const std::string start = lower(text.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://") || is_file_url(text);
}

std::string url_scheme(std::string_view url) {
  return is_file_url(url) ? "" : lower(ParsedUrl(url).get(CURLUPART_SCHEME));
}

std::string url_host(std::string_view url) { return lower(ParsedUrl(url).get(CURLUPART_HOST)); }

bool is_loopback_url(std::string_view url) {
  const std::string host = url_host(url);
  const Strings numbers = split(host, '.');
  const auto is_byte = [](const std::string& text) { return parse_number(text).value_or(256) < 256; };
  return host == "localhost" || host == "[::1]" ||
         (numbers.size() == 4 && host.starts_with("127.") && std::ranges::all_of(numbers, is_byte));
}

std::string url_file_name(std::string_view url) {
  const std::string path = is_file_url(url) ? public_url(url) : ParsedUrl(url).get(CURLUPART_PATH);
  return url_decode(path.substr(path.find_last_of("/\\") + 1));
}

std::string url_encode(std::string_view text) { return take(curl_easy_escape(nullptr, std::string(text).c_str(), 0)); }

std::string public_url(std::string_view url) {
  const std::string_view start = url.substr(0, url.find_first_of("?#"));
  if (is_file_url(url)) return std::string(start);
  ParsedUrl parsed(url);
  // In a malformed one there is no telling where a password starts. A bare name such as "a@b.zip" has none.
  if (!parsed) {
    const size_t at = url.rfind('@');
    if (at == std::string_view::npos || !contains(url, ':')) return std::string(start);
    return public_url(url.substr(at + 1));
  }
  for (const auto part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) parsed.clear(part);
  return parsed.get(CURLUPART_URL);
}

std::string without_secrets(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<size_t>(text.find_first_of(" \t\r\n\""), 1));
    const std::string_view core = word.substr(0, word.find_last_not_of("'),.:;>") + 1);
    const size_t mark = core.find("://");
    if (mark != std::string_view::npos) {
      shown += std::string(core.substr(0, mark + 3)) + host_and_name(core.substr(mark + 3));
    } else {
      // An HTTP library names the path apart from its host.
      shown += core.starts_with('/') ? core.substr(0, core.find('?')) : core;
    }
    shown += word.substr(core.size());
    text.remove_prefix(word.size());
  }
  return shown;
}

std::string url_join(std::string_view base, std::string_view link) {
  ParsedUrl parsed(base);
  parsed.set(CURLUPART_URL, link);
  return parsed.get(CURLUPART_URL);
}

std::string url_below(std::string_view folder, std::string_view relative) {
  if (const auto path = url_local_path(folder)) return file_url(*path / relative);
  ParsedUrl parsed(folder);
  const std::string path = parsed.get(CURLUPART_PATH);
  parsed.set(CURLUPART_PATH, path + (path.ends_with('/') ? "" : "/") + encode_path(relative));
  return parsed ? parsed.get(CURLUPART_URL) : std::string(folder);
}

std::optional<Path> url_local_path(std::string_view url) {
  if (!is_file_url(url)) return std::nullopt;
  std::string path = url_decode(url.substr(5));
  if (lower(path).starts_with("//localhost/")) path.erase(2, 9);
  if (path.starts_with("///")) path.erase(0, 2);
  // "/C:/x" and "//C:/x" mean a drive, where there are drives.
  const Path unrooted(trim(path, "/"));
  return unrooted.is_absolute() ? unrooted : Path(path);
}

std::string file_url(const Path& path) {
  const std::string encoded = replace_all(encode_path(path.str()), "%3A", ":");
  return (encoded.starts_with("//") ? "file:" : encoded.starts_with('/') ? "file://" : "file:///") + encoded;
}

}  // namespace zludapack::inline util
