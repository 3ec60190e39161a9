#include "fetch/proxy.hpp"

#include <atomic>

#include "util/url.hpp"

namespace zludapack {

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

}  // namespace zludapack
