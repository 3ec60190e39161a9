#pragma once

// What it takes to give an environment another torch, in the order of its steps:
//
//   choose_torch                      which release, if any                    torch/choice.hpp
//   read_packages, choose_packages    which wheels come, which packages go     torch/packages.hpp, and here
//   index_page_url, find_wheel        where each wheel is, and its hash        torch/index_page.hpp
//   stage_wheel, fewest_moves         its files, and what to move in           torch/stage.hpp
//   paths_of_packages                 what to move out                         torch/packages.hpp

#include "catalog/torch.hpp"
#include "torch/packages.hpp"

namespace zludapack::torch {

struct WantedWheel {
  std::string package;  ///< normalised
  std::string version;  ///< with its label, as in "2.7.1+cu118"
  bool is_companion = false;
  std::optional<catalog::WheelPin> pin;  ///< a companion always has one
};

/// A package that stays, and asks for another version of one that comes.
struct Objection {
  std::string package;
  std::string version;
  std::string requirement;  ///< such as "torch>=2.8"
};

struct TorchSwap {
  std::vector<WantedWheel> wheels;  ///< torch first, if that comes
  std::vector<InstalledPackage> replaced;
  std::vector<InstalledPackage> extensions;  ///< built for the old torch; nothing takes their place
  std::vector<Objection> objections;

  bool brings_torch() const { return wheels.at(0).package == "torch"; }
  /// The names for `paths_of_packages`: the wheels' and the extensions'.
  Strings leaving() const;
};

/// Reads neither disk nor network. Throws if a companion is needed that no `[[wheel]]` pins for this Python.
/// `app_needs` is which of torchvision and torchaudio the app needs, where that is known.
TorchSwap choose_packages(const catalog::TorchFacts& facts, const catalog::TorchRelease& release, const Version& python,
                          const std::vector<InstalledPackage>& installed, const std::optional<Strings>& app_needs = {});

/// A package round torch that does not fit it.
struct Misfit {
  InstalledPackage package;
  std::string wanted;            ///< such as "numpy<2"
  bool only_lacks_cuda = false;  ///< it is the right version, built for the CPU
};

/// None for a torch that the catalogue does not have.
std::vector<Misfit> find_misfits(const catalog::TorchFacts& facts, const std::string& torch,
                                 const std::vector<InstalledPackage>& installed);
/// The swap that replaces those alone, if there are any.
std::optional<TorchSwap> choose_refitting(const catalog::TorchFacts& facts, const std::string& torch,
                                          const Version& python, const std::vector<InstalledPackage>& installed);

}  // namespace zludapack::torch
