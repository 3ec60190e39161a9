#pragma once

#include "catalog/catalog.hpp"

namespace zludapack::pack {

/// One bundle to build.
struct Cell {
  int rocm = 0;
  std::string release;  ///< empty if the catalogue has no build for that ROCm
  std::string python;   ///< empty for an overlay or a wheel
  std::string format;
  std::string name;  ///< the bundle's file name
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

}  // namespace zludapack::pack
