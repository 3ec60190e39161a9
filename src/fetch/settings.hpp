#pragma once

#include "util/path.hpp"

namespace zludapack {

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

}  // namespace zludapack
