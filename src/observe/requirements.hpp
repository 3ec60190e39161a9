#pragma once

#include "request/request.hpp"
#include "resolve/resolver.hpp"

namespace zludapack::observe {

/// The packages of an app whose venv is ours, and all that is known of them so far.
struct Requirements {
  resolve::Inputs inputs;
  Strings missing_files;     ///< among those
  Strings choices;           ///< the files that it may be, if that is not clear
  Strings empty_submodules;  ///< looked at only for an install
  Version torch_of_code;     ///< also only then: the newest that has brought a name which an unknown app uses
  Strings lacking_programs;  ///< those that it may need, and that are neither on PATH nor in its folder
  std::optional<resolve::Lock> installed;

  // What uv has answered in this run.
  std::vector<torch::Demand> demands;
  std::optional<resolve::Lock> resolved;
  std::optional<resolve::Failure> failure;
  bool lacks_tools = false;

  /// The installed lock, if the app's files still say the same.
  const resolve::Lock* current() const { return installed && installed->inputs == inputs ? &*installed : nullptr; }
};

/// The request's file, or else the recorded one, the profile's, or the one that the folder shows.
Requirements observe_requirements(const apps::App& app, const python::Environment& env, const InstallRequest& request,
                                  const catalog::Catalog& catalog);

}  // namespace zludapack::observe
