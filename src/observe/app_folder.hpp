#pragma once

#include "apps/app.hpp"
#include "catalog/catalog.hpp"
#include "observe/machine.hpp"
#include "python/torch.hpp"

namespace zludapack {

/// The folder that the user named, before it is known which Python its app is to run with.
struct AppFolder {
  std::optional<Environment> env;
  std::optional<Error> lack_of_python;  ///< if there is no `env`
  bool has_state = false;
  std::optional<TorchBuild> torch;

  std::optional<App> app;
  Strings python_specifiers;      ///< that the app's own files give
  std::optional<Path> free_venv;  ///< where a venv of ours can go
  Path own_pythons;
  Machine machine;  ///< without its SDKs
};

/// Unless it `may_give_python`, an environment that is there is all that is looked for.
AppFolder observe_folder(const std::optional<Path>& named, bool may_give_python, const Catalog& catalog);

}  // namespace zludapack
