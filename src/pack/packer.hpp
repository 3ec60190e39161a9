#pragma once

#include "bundle/zluda_source.hpp"
#include "pack/contents.hpp"

namespace zludapack::pack {

/// One bundle to build.
struct Cell {
  int rocm = 0;         ///< 0 for one of the app's variants
  std::string release;  ///< empty if the catalogue has no build for that ROCm
  std::string python;   ///< empty for an overlay or a wheel
  std::string format;
  std::string name;     ///< the bundle's file name
  std::string variant;  ///< "rocm6" for one of ZLUDA's
};

/// "rocm:5,6;python:3.11.9". The axes that it names replace the matrix's.
void override_axes(catalog::MatrixSpec& matrix, std::string_view config);
/// "rocm:5,python:3.12.10;format:zip". Each group between semicolons is one more exclusion.
void add_exclusions(catalog::MatrixSpec& matrix, std::string_view exclude);
void set_axis(catalog::MatrixSpec& matrix, const std::string& axis, const Strings& values);

/// Cells that share a Python stand together. Throws if there are none.
std::vector<Cell> expand(const catalog::MatrixSpec& matrix, const catalog::Catalog& catalog);
/// By its name, with or without the format's ending.
Cell find_cell(const std::vector<Cell>& cells, const std::string& name);

/// Those of the cells that have a channel file, in the order in which a PC tries them.
std::vector<catalog::Variant> variants_of(const std::vector<Cell>& cells, const catalog::Catalog& catalog);

/// A cell as it was last published.
struct PreviousCell {
  bundle::Channel channel;
  bool is_vouched_for = false;  ///< by a key that this release trusts
  /// Gets its bundle. The function that it returns gives that up.
  std::function<std::function<void()>(Bytes&)> open;
};

struct PackRequest {
  std::vector<Cell> cells;
  std::vector<catalog::Variant> variants;  ///< of the whole matrix, of which `cells` may be one
  std::string channel{bundle::kStableChannel};
  std::map<std::string, PreviousCell> previous;  ///< by variant
  /// Resolves a runtime's `requirements`, and returns the lock file.
  std::function<Path(const catalog::RuntimeSpec&, const Cell&)> make_lock;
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
  std::string torch;  ///< the version in a runtime
};

/// Builds every cell, whatever becomes of the others, and keeps SHA256SUMS up to date.
std::vector<CellResult> pack(Disk& disk, const PackRequest& request, const catalog::Catalog& catalog,
                             const fetch::Fetcher& fetcher, Reporter& reporter);

/// The time of every entry: SOURCE_DATE_EPOCH, or else the first day that a zip can hold.
int64_t bundle_mtime();

}  // namespace zludapack::pack
