#pragma once

// The `[[torch]]` and `[[wheel]]` tables of the manifests. docs/manifest.md describes their keys.

#include "util/hash.hpp"
#include "util/toml.hpp"
#include "util/version.hpp"

namespace zludapack::catalog {

/// The one kind of torch that a swap puts in: its CUDA version, and the end of its own version.
inline constexpr std::string_view kTorchCuda = "11.8";
inline constexpr std::string_view kTorchLabel = "+cu118";
inline constexpr std::string_view kTorchIndex = "https://download.pytorch.org/whl/cu118";

/// A package that torch cannot start without.
struct Companion {
  std::string name;       ///< normalised
  std::string needs;      ///< the version specifiers that a fit one meets; empty if any will do
  std::string only_with;  ///< "torchvision" or "torchaudio", if torch alone does without it
};

/// Its versions lack the label.
struct TorchRelease {
  std::string version;
  Strings pythons;
  std::string torchvision;
  std::string torchaudio;
  std::vector<Companion> companions;
  Strings extensions;    ///< packages that are compiled for one torch and one CUDA
  Strings dependencies;  ///< what torch declares besides its companions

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

struct TorchFacts {
  std::vector<TorchRelease> releases;  ///< oldest first
  std::vector<WheelPin> pins;

  const WheelPin* find_pin(std::string_view file_name) const;
  /// Takes a version with or without our label.
  const TorchRelease* find_release(const std::string& version) const;
  /// The first later release that needs something else of this companion.
  const TorchRelease* next_with_other(const TorchRelease& release, const std::string& companion) const;
};

/// Where two manifests speak of one release, companion or file, the first counts.
TorchFacts read_torch(const std::vector<TomlValue>& manifests);

}  // namespace zludapack::catalog
