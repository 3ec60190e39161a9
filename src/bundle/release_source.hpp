#pragma once

#include "catalog/release.hpp"

namespace zludapack {

/// The flags that choose a build.
struct BuildWish {
  std::optional<std::string> release;
  std::optional<int> rocm;
  std::optional<std::string> from;  ///< a path or a URL
  std::optional<Digest> sha256;
};

/// The verified bytes of `wish.from`, or for a local file with no hash given, just its bytes.
Bytes open_source(const BuildWish& wish, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter);

/// The release in `wish.from`: a ZLUDA zip, an overlay of ours, or an overlay that a shell script made.
Release load_release(const BuildWish& wish, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter);

}  // namespace zludapack
