// uv resolves an app's packages for one torch. It is given a placeholder for each of torch's three packages, a folder
// with nothing but a version, so that it holds every other package against that version and downloads none of the
// three.
#pragma once

#include "apps/app.hpp"
#include "resolve/lock.hpp"
#include "resolve/uv.hpp"

namespace zludapack::resolve {

struct Question {
  const apps::App& app;
  const std::set<std::string>& imported;  ///< by the app's code
  Inputs inputs;
  Version python;
  Path interpreter;  ///< that builds packages
  const catalog::TorchFacts& torches;
  const catalog::TorchRelease& release;  ///< one of those
  bool overrules_app = false;
  std::vector<torch::Demand> demands;              ///< from earlier answers
  std::vector<torch::InstalledPackage> installed;  ///< these keep their versions where they can
  bool may_build = false;
};

struct Failure {
  Error error;
  std::string package;  ///< that cannot be built
  std::string python;   ///< that a package asks for
};

/// One of the three. After a demand, torch is to be chosen again.
struct Answer {
  std::optional<Lock> lock;
  std::optional<torch::Demand> demand;
  std::optional<Failure> failure;
};

/// If it `may_build`, it also builds whatever has no wheel, so that this cannot fail after torch's download.
Answer resolve_packages(const Uv& uv, const Question& question, const catalog::Catalog& catalog, Reporter& reporter);

void install_packages(const Uv& uv, const Lock& lock, const python::Environment& env, const std::string& app,
                      Reporter& reporter);

}  // namespace zludapack::resolve
