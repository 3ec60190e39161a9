#include "base/url.hpp"

#include <curl/curl.h>

#include "base/files.hpp"

namespace zludapack {
namespace {

std::string take(char* text) {
  const std::shared_ptr<char> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

std::string url_decode(std::string_view text) {
  return take(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr));
}

}  // namespace

bool is_url(std::string_view text) {
  const std::string start = lower(text.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://") || start.starts_with("file:");
}

std::string url_file_name(std::string_view url) {
  const std::string_view path = url.substr(0, url.find_first_of("?#"));
  return url_decode(path.substr(path.find_last_of("/\\") + 1));
}

std::string url_encode(std::string_view text) { return take(curl_easy_escape(nullptr, std::string(text).c_str(), 0)); }

std::string public_url(std::string_view url) {
  std::string text(url.substr(0, url.find_first_of("?#")));
  const size_t scheme = text.find("://");
  const size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  const size_t at = text.substr(0, text.find('/', host)).rfind('@');
  return at == std::string::npos || at < host ? text : text.erase(host, at + 1 - host);
}

std::optional<Path> url_local_path(std::string_view url) {
  if (lower(url.substr(0, 5)) != "file:") return std::nullopt;
  std::string path = url_decode(url.substr(5));
  if (lower(path).starts_with("//localhost/")) path.erase(2, 9);
  if (path.starts_with("///")) path.erase(0, 2);
  // "/C:/x" and "//C:/x" mean a drive, where there are drives.
  const Path unrooted(trim(path, "/"));
  return unrooted.is_absolute() ? unrooted : Path(path);
}

std::string file_url(const Path& path) {
  const std::string encoded = replace_all(replace_all(url_encode(absolute(path).str()), "%2F", "/"), "%3A", ":");
  return (encoded.starts_with("//") ? "file:" : encoded.starts_with('/') ? "file://" : "file:///") + encoded;
}

}  // namespace zludapack
