#pragma once

#include "platform/system.hpp"
#include "util/progress.hpp"

namespace zludapack::fetch {

struct HttpSettings {
  std::string proxy;
  Path certificates;
  int stall_seconds = 30;
};

struct FetchSettings {
  Path cache_folder;
  bool offline = false;
  bool fill_cache = true;
  std::string mirror;
  int retries = 4;
  HttpSettings http;
};

struct Proxy {
  std::string url;     ///< empty if there is none, or libcurl finds it itself
  std::string origin;  ///< where it is set; empty if there is none
  /// Whether it may be answered with the user's Windows login, as a browser would.
  bool is_the_systems = false;
};

/// The flag first. Then the variables, which libcurl reads itself, except for HTTP_PROXY in capitals. Then Windows.
Proxy choose_proxy(const HttpSettings& settings, const std::string& url, Reporter& reporter);
/// The proxy that Windows' settings give for a URL, or an empty text.
std::string proxy_for(const ProxySettings& settings, const std::string& url);

struct HttpRequest {
  std::string url;
  std::string referer;
  /// Whether a redirect may lead from HTTPS to HTTP, where anyone on the way can change the file.
  bool may_leave_https = false;
  /// Whether the URL's own host is reached directly, whatever proxy is set.
  bool skips_proxy = false;
  /// Some servers compress text whether they are asked to or not.
  bool may_be_gzipped = false;
  uint64_t resume_from = 0;
  /// Where the wanted bytes end, if the rest of the file is of no use.
  std::optional<uint64_t> end;
  /// Called before the first bytes of a good answer, with their offset and, if it is known, the whole size.
  std::function<void(uint64_t offset, std::optional<uint64_t> total)> begin;
  std::function<void(std::string_view)> receive;
};

struct HttpFailure {
  std::string reason;
  bool may_pass = false;  ///< whether another try can help
  Fix fix;
  std::chrono::seconds retry_after{0};
};

/// What a hotel's or a campus's network answers to everything, until one has signed in.
HttpFailure sign_in_page();

struct HttpResult {
  std::optional<HttpFailure> failure;
  long status = 0;
  /// The URL that was asked for, and each that it redirected to.
  std::vector<std::string> route;
};

/// One attempt, following redirects. What the callbacks throw comes through.
HttpResult http_get(const HttpRequest& request, const HttpSettings& settings, Reporter& reporter);
/// The size of the file, by HEAD or else by asking for its first byte. The callbacks are not used.
std::optional<uint64_t> http_size(const HttpRequest& request, const HttpSettings& settings, Reporter& reporter);

}  // namespace zludapack::fetch
