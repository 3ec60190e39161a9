#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "base/path.hpp"
#include "base/system.hpp"

namespace zludapack {

struct HttpSettings {
  std::string proxy;
  Path certificates;
  int stall_seconds = 30;
};

struct HttpRequest {
  std::string url;
  uint64_t resume_from = 0;
  /// Called before the first bytes of a good answer, with their offset and, if it is known, the whole size.
  std::function<void(uint64_t offset, std::optional<uint64_t> total)> begin;
  std::function<void(std::string_view)> receive;
};

struct HttpFailure {
  std::string reason;
  bool may_pass = false;  ///< whether another try can help
  std::chrono::seconds retry_after{0};
  std::string advice;
};

/// One attempt, following redirects. What the callbacks throw comes through.
std::optional<HttpFailure> http_get(const HttpRequest& request, const HttpSettings& settings);

/// The proxy that Windows' settings give for a URL, or an empty text.
std::string proxy_for(const ProxySettings& settings, const std::string& url);

}  // namespace zludapack
