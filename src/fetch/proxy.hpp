#pragma once

#include "fetch/settings.hpp"
#include "platform/system.hpp"
#include "util/progress.hpp"

namespace zludapack {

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

}  // namespace zludapack
