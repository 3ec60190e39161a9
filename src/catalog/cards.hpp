#pragma once

// The manifests' `[[card]]` and `[[kernels]]` tables. docs/cards.md describes the keys.

#include "hip/cards.hpp"
#include "util/hash.hpp"
#include "util/toml.hpp"

namespace zludapack {

std::vector<CardModel> read_cards(const std::vector<TomlValue>& manifests);

/// A community build of rocBLAS's kernels, for cards that AMD's SDK has none for.
struct KernelPackSource {
  Strings gfx;
  Strings hip;  ///< the SDK versions that it was built for
  std::string url;
  std::optional<Digest> sha256;  ///< without it, the digest that GitHub's API gives for the asset
  std::optional<uint64_t> size;

  bool is_for(const Version& sdk) const { return contains(hip, sdk.first(2).str()); }
};

std::vector<KernelPackSource> read_kernels(const std::vector<TomlValue>& manifests);

/// Null if the catalogue has no pack for this target and SDK.
const KernelPackSource* find_kernels(const std::vector<KernelPackSource>& packs, std::string_view gfx,
                                     const Version& sdk);
/// The entry for a pack that the user brought: by its hash, or else by the name of its file or unpacked folder.
const KernelPackSource* recognise_kernels(const std::vector<KernelPackSource>& packs, std::string_view name,
                                          const std::optional<Digest>& sha256);

}  // namespace zludapack
