#include "fetch/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "util/embedded.hpp"
#include "util/threads.hpp"
#include "util/url.hpp"

namespace zludapack::fetch {
namespace {

CURL* new_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

class Transfer {
 public:
  Transfer(const HttpRequest& request, const HttpSettings& settings, Reporter& reporter)
      : request_(request), settings_(settings), proxy_(choose_proxy(settings, request.url, reporter)) {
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
    set(CURLOPT_BUFFERSIZE, static_cast<long>(256 * kKiB));
    set(CURLOPT_PREREQFUNCTION, on_request);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_WRITEFUNCTION, on_data);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, on_tick);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    // Not CURLOPT_RESUME_FROM, which fails or keeps stale bytes when a server ignores the range.
    if (request.resume_from > 0 || request.end)
      set(CURLOPT_RANGE,
          fmt::format("{}-{}", request.resume_from, request.end ? std::to_string(*request.end - 1) : "").c_str());
    if (request.may_be_gzipped) set(CURLOPT_ACCEPT_ENCODING, "gzip");
    if (!request.referer.empty()) set(CURLOPT_REFERER, request.referer.c_str());
    if (!settings.certificates.empty()) set(CURLOPT_CAINFO, settings.certificates.display().c_str());
    if (!proxy_.url.empty()) set(CURLOPT_PROXY, proxy_.url.c_str());
    if (request.skips_proxy) set(CURLOPT_NOPROXY, trim(url_host(request.url), "[]").c_str());
    if (proxy_.is_the_systems) {
      // With an empty name and password, libcurl has Windows answer for the user who is logged in.
      set(CURLOPT_PROXYAUTH, CURLAUTH_NEGOTIATE | CURLAUTH_NTLM);
      set(CURLOPT_PROXYUSERPWD, ":");
    }
  }

  HttpResult get() {
    const auto failure = failure_of(perform());
    return {failure, status(), route_};
  }

  std::optional<uint64_t> size_by_head() {
    set(CURLOPT_NOBODY, 1L);
    return perform() == CURLE_OK && status() == 200 ? length() : std::nullopt;
  }

  std::optional<uint64_t> size_by_first_byte() {
    set(CURLOPT_RANGE, "0-0");
    wants_body_ = false;
    perform();
    if (status() == 200) return length();
    curl_header* range = nullptr;
    if (status() != 206 || curl_easy_header(handle_.get(), "Content-Range", 0, CURLH_HEADER, -1, &range) != CURLHE_OK)
      return std::nullopt;
    const std::string_view text = range->value;
    return parse_number(text.substr(text.rfind('/') + 1));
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

  long status() const { return info<long>(CURLINFO_RESPONSE_CODE); }

  std::optional<uint64_t> length() const {
    const auto length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    return length > 0 ? std::optional(static_cast<uint64_t>(length)) : std::nullopt;
  }

  CURLcode perform() {
    const CURLcode result = curl_easy_perform(handle_.get());
    if (caught_) std::rethrow_exception(caught_);
    return result;
  }

  std::optional<HttpFailure> failure_of(CURLcode result) const {
    if (leaves_https_) return HttpFailure{"it redirects from HTTPS to plain HTTP, where anyone could change the file"};
    // 416 says that nothing follows what we have. The hash will tell whether that is the file.
    if (status() == 416 && request_.resume_from > 0 && !request_.end) return std::nullopt;
    if (result == CURLE_OK && begun_) return std::nullopt;
    if (result == CURLE_OK && status() == 200) return HttpFailure{"the server sent an empty file", true};
    const auto tunnel = info<long>(CURLINFO_HTTP_CONNECTCODE);
    if (status() == 407 || tunnel == 407) return wants_login();
    if (status() == 511 || tunnel == 511) return sign_in_page();
    if (result == CURLE_OK || result == CURLE_HTTP_RETURNED_ERROR) return refusal();
    if (tunnel >= 400) return HttpFailure{fmt::format("the proxy answered {}", tunnel), tunnel >= 500, check_proxy()};
    return describe(result);
  }

  Fix check_proxy() const { return proxy_.origin.empty() ? Fix() : "check the proxy in " + proxy_.origin; }

  HttpFailure wants_login() const {
    if (!proxy_.is_the_systems) return {"the proxy answered 407 (it wants a password)", false, check_proxy()};
    return {"the proxy in Windows' settings answered 407 (it wants a password, and your Windows login did not do)",
            false, to_pass("give one with", {"--proxy", "http://USER:PASSWORD@" + split(proxy_.url, '/').back()})};
  }

  HttpFailure refusal() const {
    const auto wait = std::clamp<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, 120);
    // 618 is GitHub's answer to a signed URL that has expired.
    return {fmt::format("the server answered {}{}", status(), status() == 404 ? " (not found)" : ""),
            contains(std::array{408, 429, 500, 502, 503, 504, 618}, status()), Fix(), std::chrono::seconds(wait)};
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
        return {"the server's certificate is not trusted", false,
                to_pass("check the PC's clock; if your network inspects HTTPS, pass its certificate with",
                        {"--cacert", "FILE"})};
      case CURLE_COULDNT_RESOLVE_PROXY:
        return {"the proxy cannot be found", false, check_proxy()};
      case CURLE_COULDNT_CONNECT:
        return {curl_easy_strerror(result), true, check_proxy()};
      case CURLE_AUTH_ERROR:
        return wants_login();
      default:
        return {curl_easy_strerror(result),
                contains(std::array{CURLE_COULDNT_RESOLVE_HOST, CURLE_RECV_ERROR, CURLE_SEND_ERROR, CURLE_GOT_NOTHING,
                                    CURLE_SSL_CONNECT_ERROR, CURLE_HTTP2, CURLE_HTTP2_STREAM},
                         result)};
    }
  }

  // Each step is checked, since a route that starts with HTTP can still go up to HTTPS and down again.
  void note_step() {
    const std::string url = info<char*>(CURLINFO_EFFECTIVE_URL);
    leaves_https_ = !request_.may_leave_https && !route_.empty() && url_scheme(route_.back()) == "https" &&
                    url_scheme(url) != "https";
    route_.push_back(url);
  }

  void receive(std::string_view bytes) {
    if (bytes.empty() || (status() != 200 && status() != 206)) return;
    if (!std::exchange(begun_, true)) {
      const uint64_t offset = status() == 206 ? request_.resume_from : 0;
      request_.begin(offset, length() ? std::optional(offset + *length()) : std::nullopt);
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

  static int on_request(void* data, char* /*unused*/, char* /*unused*/, int /*unused*/, int /*unused*/) {
    auto& self = *static_cast<Transfer*>(data);
    return self.guarded([&] { self.note_step(); }) && !self.leaves_https_ ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  static size_t on_data(char* bytes, size_t /*one*/, size_t size, void* data) {  // NOLINT(*-non-const-parameter)
    auto& self = *static_cast<Transfer*>(data);
    return self.wants_body_ && self.guarded([&] { self.receive({bytes, size}); }) ? size : 0;
  }

  static int on_tick(void* data, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                     curl_off_t /*unused*/) {
    return static_cast<Transfer*>(data)->guarded(check_interrupt) ? 0 : 1;
  }

  const HttpRequest& request_;
  const HttpSettings& settings_;
  Proxy proxy_;
  Strings route_;
  bool wants_body_ = true;
  bool begun_ = false;
  bool leaves_https_ = false;
  std::exception_ptr caught_;
  std::shared_ptr<CURL> handle_{new_handle(), curl_easy_cleanup};
};

}  // namespace

Proxy choose_proxy(const HttpSettings& settings, const std::string& url, Reporter& reporter) {
  if (!settings.proxy.empty()) return {settings.proxy, "--proxy or ZLUDAPACK_PROXY"};
  const std::string name = url_scheme(url) + "_proxy";
  for (const auto& own : Strings{name, "all_proxy", "ALL_PROXY"}) {
    if (variable(own)) return {"", "the variable " + own};
  }
  if (const auto proxy = variable(upper(name))) return {*proxy, "the variable " + upper(name)};
  const SystemProxy system = system_proxy_for(url);
  static std::atomic<bool> has_warned = false;
  if (!system.script_problem.empty() && !has_warned.exchange(true))
    reporter.warn(system.script_problem, to_pass("name the proxy with", {"--proxy", "http://HOST:PORT"}));
  const std::string proxy = proxy_for(system.settings, url);
  return proxy.empty() ? Proxy() : Proxy{proxy, "Windows' settings", true};
}

std::string proxy_for(const ProxySettings& settings, const std::string& url) {
  const std::string host = url_host(url);
  for (const auto& pattern : split(settings.bypass, ';')) {
    if (pattern == "<local>" ? !contains(host, '.') : matches_glob(pattern, host)) return "";
  }
  const std::string scheme = url_scheme(url) + "=";
  std::string for_all;
  std::string socks;
  for (const auto& server : split(settings.servers, ';')) {
    if (lower(server).starts_with(scheme)) return server.substr(scheme.size());
    if (!contains(server, '=') && for_all.empty()) for_all = server;
    if (lower(server).starts_with("socks=")) socks = "socks4://" + server.substr(6);
  }
  return for_all.empty() ? socks : for_all;
}

HttpFailure sign_in_page() {
  return {"the server sent a web page, not the file", false, "sign in to your network if it asks you to"};
}

HttpResult http_get(const HttpRequest& request, const HttpSettings& settings, Reporter& reporter) {
  return Transfer(request, settings, reporter).get();
}

std::optional<uint64_t> http_size(const HttpRequest& request, const HttpSettings& settings, Reporter& reporter) {
  const auto size = Transfer(request, settings, reporter).size_by_head();
  return size ? size : Transfer(request, settings, reporter).size_by_first_byte();
}

}  // namespace zludapack::fetch
