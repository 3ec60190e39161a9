#include "platform/system.hpp"

#include <fmt/format.h>

#include <atomic>
#include <memory>

#include "platform/windows/native.hpp"
#include "util/url.hpp"

// This needs windows.h first.
#include <winhttp.h>

namespace zludapack::inline platform {
namespace {

std::string take(wchar_t* text) {
  const std::shared_ptr<void> owner(text, GlobalFree);
  return text == nullptr ? "" : narrow(text);
}

/// Windows lets both spaces and semicolons part the items of a list.
ProxySettings take_settings(wchar_t* servers, wchar_t* bypass) {
  return {replace_all(take(servers), " ", ";"), replace_all(take(bypass), " ", ";")};
}

/// Asks the script at that address, or with none the one that the network offers. Returns Windows' error.
DWORD ask_script(const std::wstring& script, const std::string& url, ProxySettings& answer) {
  // One session, since it keeps the script that it has fetched.
  static const HINTERNET session = WinHttpOpen(L"zludapack", WINHTTP_ACCESS_TYPE_NO_PROXY, nullptr, nullptr, 0);
  WINHTTP_AUTOPROXY_OPTIONS options{};
  options.dwFlags = script.empty() ? WINHTTP_AUTOPROXY_AUTO_DETECT : WINHTTP_AUTOPROXY_CONFIG_URL;
  options.dwAutoDetectFlags = script.empty() ? WINHTTP_AUTO_DETECT_TYPE_DHCP | WINHTTP_AUTO_DETECT_TYPE_DNS_A : 0;
  options.lpszAutoConfigUrl = script.empty() ? nullptr : script.c_str();
  const std::wstring address = widen(public_url(url));
  WINHTTP_PROXY_INFO proxy{};
  const auto ask = [&] {
    return WinHttpGetProxyForUrl(session, address.c_str(), &options, &proxy) != FALSE ? DWORD{0} : GetLastError();
  };
  DWORD error = ask();
  // Only when it is asked for, since Windows caches nothing that it fetched with the user's login.
  options.fAutoLogonIfChallenged = TRUE;
  if (error == ERROR_WINHTTP_LOGIN_FAILURE) error = ask();
  if (error == 0) answer = take_settings(proxy.lpszProxy, proxy.lpszProxyBypass);
  return error;
}

}  // namespace

SystemProxy system_proxy_for(const std::string& url) {
  WINHTTP_CURRENT_USER_IE_PROXY_CONFIG config{};
  if (WinHttpGetIEProxyConfigForCurrentUser(&config) == FALSE) return {};
  SystemProxy proxy{take_settings(config.lpszProxy, config.lpszProxyBypass)};
  const std::string script = take(config.lpszAutoConfigUrl);
  // Searching is on by default, takes seconds, and on most networks finds nothing.
  static std::atomic<bool> has_searched_in_vain = false;
  if (config.fAutoDetect != FALSE && !has_searched_in_vain && !is_loopback_url(url)) {
    if (ask_script(L"", url, proxy.settings) == 0) return proxy;
    has_searched_in_vain = true;
  }
  if (const DWORD error = script.empty() ? 0 : ask_script(widen(script), url, proxy.settings)) {
    proxy.script_problem = fmt::format("the proxy script {} in Windows' settings cannot be used (Windows error {})",
                                       public_url(script), error);
  }
  return proxy;
}

}  // namespace zludapack::inline platform
