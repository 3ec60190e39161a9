#pragma once

// The `[[torch]]`, `[[wheel]]` and `[rocm]` tables of the manifests. docs/manifest.md describes their keys.

#include "python/torch.hpp"
#include "util/hash.hpp"
#include "util/toml.hpp"
#include "util/version.hpp"

namespace zludapack::catalog {

/// The builds that ZLUDA runs: their CUDA version, and the end of their own version.
inline constexpr std::string_view kTorchCuda = "11.8";
inline constexpr std::string_view kTorchLabel = "+cu118";
inline constexpr std::string_view kRocmTitle = "AMD's own PyTorch";

/// A package that torch cannot start without.
struct Companion {
  std::string name;       ///< normalised
  std::string needs;      ///< the version specifiers that a fit one meets; empty if any will do
  std::string only_with;  ///< "torchvision" or "torchaudio", if torch alone does without it
};

/// A package that is published with a build of torch, and holds a part of it.
struct TorchPart {
  std::string name;  ///< the card's target takes the place of a "gfx" at its end
  std::string version;
  std::string only_with;
  Strings cards;           ///< patterns; empty for every card
  bool is_source = false;  ///< it has no wheel
};

/// Its versions lack the label.
struct TorchRelease {
  std::string version;
  Strings pythons;
  std::string torchvision;
  std::string torchaudio;
  std::vector<Companion> companions;
  Strings extensions;    ///< patterns of the packages that are compiled for one build of torch
  Strings dependencies;  ///< what torch declares besides its companions
  std::string label{kTorchLabel};
  std::vector<TorchPart> parts;

  /// Those that a card needs, by their true names. Without a target, those that every card needs.
  std::vector<TorchPart> parts_for(const std::string& gfx) const;
  bool is_extension(const std::string& package) const;

  /// torch, torchvision and torchaudio, each with its version.
  std::vector<std::pair<std::string, std::string>> family() const {
    return {{"torch", version}, {"torchvision", torchvision}, {"torchaudio", torchaudio}};
  }
  /// Nothing for any other package.
  std::optional<std::string> version_of(const std::string& package) const;
  bool serves(const Version& python) const { return contains(pythons, python.first(2).str()); }
};

struct WheelPin {
  std::string name;
  Digest sha256;
  std::optional<uint64_t> size;
};

/// The builds of torch that one backend puts in.
struct TorchFacts {
  std::string kind;    ///< "CUDA 11.8"
  std::string runner;  ///< "ZLUDA"
  std::string index;
  bool has_hashes = true;              ///< its index gives them
  bool lists_all = true;               ///< an older build that is not among the releases does not start
  bool is_limited_by_card = true;      ///< a card's `newest_torch` and `best_torch` hold for these
  uint64_t growth = 2;                 ///< of its wheels as they are unpacked: 2.8 GB become 5.4
  Version best;                        ///< empty if that is the newest
  std::vector<TorchRelease> releases;  ///< oldest first
  std::vector<WheelPin> pins;          ///< every backend's

  /// Whether that is such a build, whoever has installed it.
  bool has_kind_of(const python::TorchBuild& build) const;

  const WheelPin* find_pin(std::string_view file_name) const;
  /// Takes a version with or without its label.
  const TorchRelease* find_release(const std::string& version) const;
  /// The first later release that needs something else of this companion.
  const TorchRelease* next_with_other(const TorchRelease& release, const std::string& companion) const;
};

/// Where two manifests speak of one release, companion or file, the first counts.
TorchFacts read_torch(const std::vector<TomlValue>& manifests);

struct RocmFacts {
  TorchFacts torch;
  Strings recommended;      ///< patterns of the cards for which `setup` prefers it
  size_t longest_path = 0;  ///< in its packages, from site-packages
};

RocmFacts read_rocm(const std::vector<TomlValue>& manifests);

}  // namespace zludapack::catalog
