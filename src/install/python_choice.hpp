#pragma once

#include "catalog/catalog.hpp"
#include "install/request.hpp"
#include "python/environment.hpp"

namespace zludapack {

/// Nothing tells which Python an app is for.
class PythonUnknown : public Error {
 public:
  PythonUnknown(const std::string& app, const Strings& versions);

  std::shared_ptr<const Strings> choices;
};

/// As `find_environment`. With `--python`, an app that has no Python, or none that a fitting torch exists for, gets a
/// planned venv. Without it, the error for such an app says what to run first.
Environment choose_environment(const std::optional<Path>& named, const InstallRequest& request, const Catalog& catalog);

}  // namespace zludapack
