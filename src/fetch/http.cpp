#include "fetch/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/embedded.hpp"
#include "base/interrupt.hpp"

namespace zludapack {
namespace {

std::string url_part(const std::string& url, CURLUPart part) {
  const std::shared_ptr<CURLU> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK)
    curl_url_get(parsed.get(), part, &text, 0);
  const std::shared_ptr<char> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

struct Proxy {
  std::string url;     ///< empty if there is none, or libcurl finds it itself
  std::string origin;  ///< where it is set; empty if there is none
};

/// The flag first. Then the variables, which libcurl reads itself, except for HTTP_PROXY in capitals. Then Windows.
Proxy choose_proxy(const HttpSettings& settings, const std::string& url) {
  if (!settings.proxy.empty()) return {settings.proxy, "--proxy or ZLUDAPACK_PROXY"};
  const std::string name = url_part(url, CURLUPART_SCHEME) + "_proxy";
  for (const auto& own : Strings{name, "all_proxy", "ALL_PROXY"}) {
    if (variable(own)) return {"", "the variable " + own};
  }
  if (const auto proxy = variable(upper(name))) return {*proxy, "the variable " + upper(name)};
  const auto system = system_proxy();
  const std::string proxy = system ? proxy_for(*system, url) : "";
  return {proxy, proxy.empty() ? "" : "Windows' settings"};
}

class Transfer {
 public:
  Transfer(const HttpRequest& request, const HttpSettings& settings)
      : request_(request), settings_(settings), proxy_(choose_proxy(settings, request.url)) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, fmt::format("zludapack/{}", program_version()).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(settings.stall_seconds));
    set(CURLOPT_LOW_SPEED_LIMIT, 100L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(settings.stall_seconds));
    set(CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_REVOKE_BEST_EFFORT));
    set(CURLOPT_WRITEFUNCTION, on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, on_tick);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    // Not CURLOPT_RESUME_FROM, which fails or keeps stale bytes when a server ignores the range.
    if (request.resume_from > 0) set(CURLOPT_RANGE, fmt::format("{}-", request.resume_from).c_str());
    if (!proxy_.url.empty()) set(CURLOPT_PROXY, proxy_.url.c_str());
    if (!settings.certificates.empty()) set(CURLOPT_CAINFO, settings.certificates.display().c_str());
  }

  std::optional<HttpFailure> perform() {
    const CURLcode result = curl_easy_perform(handle_.get());
    if (caught_) std::rethrow_exception(caught_);
    const auto status = info<long>(CURLINFO_RESPONSE_CODE);
    // 416 says that nothing follows what we have. The hash will tell whether that is the file.
    if (status == 416 && request_.resume_from > 0) return std::nullopt;
    if (result == CURLE_OK && begun_) return std::nullopt;
    if (result == CURLE_OK && status == 200) return HttpFailure{"the server sent an empty file", true};
    if (result == CURLE_OK || result == CURLE_HTTP_RETURNED_ERROR) return refusal(status);
    if (const auto tunnel = info<long>(CURLINFO_HTTP_CONNECTCODE); tunnel >= 400) {
      return HttpFailure{fmt::format("the proxy answered {}", tunnel), tunnel >= 500, {}, proxy_advice()};
    }
    return describe(result);
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  template <typename Value>
  Value info(CURLINFO what) const {
    Value value{};
    curl_easy_getinfo(handle_.get(), what, &value);
    return value;
  }

  std::string proxy_advice() const { return proxy_.origin.empty() ? "" : "check the proxy in " + proxy_.origin; }

  HttpFailure refusal(long status) const {
    if (status == 407) return {"the proxy answered 407 (it wants a password)", false, {}, proxy_advice()};
    const auto wait = std::clamp<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, 120);
    return {fmt::format("the server answered {}{}", status, status == 404 ? " (not found)" : ""),
            contains(std::array{408, 429, 500, 502, 503, 504}, status), std::chrono::seconds(wait)};
  }

  // In our own words or libcurl's fixed ones: its detailed messages can quote a password or a signed URL.
  HttpFailure describe(CURLcode result) const {
    switch (result) {
      case CURLE_OPERATION_TIMEDOUT:
        return {fmt::format("the connection stalled for {} s", settings_.stall_seconds), true};
      case CURLE_PARTIAL_FILE:
        return {"the download was cut off", true};
      case CURLE_TOO_MANY_REDIRECTS:
        return {"the server redirects in a loop"};
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_URL_MALFORMAT:
        return {"its address, or one that it redirects to, is malformed or of another protocol than HTTP"};
      case CURLE_PEER_FAILED_VERIFICATION:
        return {"the server's certificate is not trusted",
                false,
                {},
                "check the PC's clock; if your network inspects HTTPS, pass its certificate with --cacert"};
      case CURLE_COULDNT_RESOLVE_PROXY:
        return {"the proxy cannot be found", false, {}, proxy_advice()};
      case CURLE_COULDNT_CONNECT:
        return {curl_easy_strerror(result), true, {}, proxy_advice()};
      default:
        return {curl_easy_strerror(result),
                contains(std::array{CURLE_COULDNT_RESOLVE_HOST, CURLE_RECV_ERROR, CURLE_SEND_ERROR, CURLE_GOT_NOTHING,
                                    CURLE_SSL_CONNECT_ERROR, CURLE_HTTP2, CURLE_HTTP2_STREAM},
                         result)};
    }
  }

  void receive(std::string_view bytes) {
    const auto status = info<long>(CURLINFO_RESPONSE_CODE);
    if (bytes.empty() || (status != 200 && status != 206)) return;
    if (!std::exchange(begun_, true)) {
      const uint64_t offset = status == 206 ? request_.resume_from : 0;
      const auto length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
      request_.begin(offset, length < 0 ? std::nullopt : std::optional(offset + static_cast<uint64_t>(length)));
    }
    request_.receive(bytes);
  }

  bool guarded(const std::function<void()>& work) noexcept {
    try {
      work();
    } catch (...) {
      caught_ = std::current_exception();
    }
    return !caught_;
  }

  static size_t on_data(char* bytes, size_t /*one*/, size_t size, void* data) {  // NOLINT(*-non-const-parameter)
    auto& self = *static_cast<Transfer*>(data);
    return self.guarded([&] { self.receive({bytes, size}); }) ? size : 0;
  }

  static int on_tick(void* data, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                     curl_off_t /*unused*/) {
    return static_cast<Transfer*>(data)->guarded(check_interrupt) ? 0 : 1;
  }

  const HttpRequest& request_;
  const HttpSettings& settings_;
  Proxy proxy_;
  bool begun_ = false;
  std::exception_ptr caught_;
  std::shared_ptr<CURL> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::optional<HttpFailure> http_get(const HttpRequest& request, const HttpSettings& settings) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) return HttpFailure{curl_easy_strerror(started)};
  return Transfer(request, settings).perform();
}

std::string proxy_for(const ProxySettings& settings, const std::string& url) {
  const std::string host = url_part(url, CURLUPART_HOST);
  for (const auto& pattern : split(settings.bypass, ';')) {
    if (pattern == "<local>" ? !contains(host, '.') : matches_glob(pattern, host)) return "";
  }
  const std::string scheme = url_part(url, CURLUPART_SCHEME) + "=";
  std::string fallback;
  for (const auto& server : split(settings.servers, ';')) {
    if (lower(server).starts_with(scheme)) return server.substr(scheme.size());
    if (!contains(server, '=')) fallback = server;
    if (lower(server).starts_with("socks=") && fallback.empty()) fallback = "socks4://" + server.substr(6);
  }
  return fallback;
}

}  // namespace zludapack
