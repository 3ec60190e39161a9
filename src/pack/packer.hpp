#pragma once

#include "archive/parts.hpp"
#include "bundle/writer.hpp"
#include "bundle/zluda_source.hpp"
#include "pack/matrix.hpp"
#include "pack/runtime_base.hpp"

namespace zludapack::pack {

struct PackRequest {
  std::vector<Cell> cells;
  std::optional<catalog::ZludaFiles> release;  ///< from `--from`, in place of the catalogue's
  std::optional<Digest> sha256;
  RuntimeRecipe runtime;
  Path output;
  bundle::BundleSettings settings;  ///< each cell brings its own format
  std::optional<uint64_t> part_size;
  std::optional<Path> reuse;
  std::shared_ptr<const fetch::SecretKey> key;
  std::string repository;
  std::string commit;
  std::function<std::string(const Fix&)> in_words;  ///< for the cells' logs
};

struct CellResult {
  Cell cell;
  std::vector<archive::WrittenFile> files;
  std::optional<Error> error;
  Path log;
};

/// Builds every cell, whatever becomes of the others, and keeps SHA256SUMS up to date.
std::vector<CellResult> pack(Disk& disk, const PackRequest& request, const catalog::Catalog& catalog,
                             const fetch::Fetcher& fetcher, Reporter& reporter);

/// The time of every entry: SOURCE_DATE_EPOCH, or else the first day that a zip can hold.
int64_t bundle_mtime();

}  // namespace zludapack::pack
