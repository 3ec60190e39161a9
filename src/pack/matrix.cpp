#include "pack/packer.hpp"

#include <fmt/format.h>

namespace zludapack::pack {
namespace {

constexpr size_t kMaxCells = 256;  // GitHub Actions' limit too

/// Workflow inputs cannot be left empty in every form, so these words stand for "no change".
bool means_no_change(std::string_view text) {
  return same_name(trim(text), "Default") || same_name(trim(text), "None");
}

std::pair<std::string, std::string> split_axis(const std::string& text, std::string_view example) {
  const size_t colon = text.find(':');
  const std::string axis = lower(trim(text.substr(0, colon)));
  if (colon == std::string::npos || !contains(catalog::axis_names(), axis)) {
    throw usage_error(fmt::format("\"{}\" does not start with an axis and a colon", text),
                      fmt::format("the axes are {}, as in {}", join_some(catalog::axis_names()), example));
  }
  return {axis, trim(text.substr(colon + 1))};
}

std::string checked(const std::string& axis, const std::string& text) {
  std::string value = axis == "format" ? lower(text) : text;
  if (const auto problem = catalog::axis_value_complaint(axis, value)) {
    throw usage_error(fmt::format("{} \"{}\" {}", axis, value, *problem), "correct that value");
  }
  return value;
}

bool is_excluded(const Cell& cell, const std::vector<catalog::Axes>& exclusions) {
  const catalog::Axes values{{"rocm", {std::to_string(cell.rocm)}},
                             {"release", {cell.release}},
                             {"python", {cell.python}},
                             {"format", {cell.format}},
                             {"variant", {cell.rocm != 0 ? std::string(catalog::kZludaVariants) : cell.variant}}};
  return std::ranges::any_of(exclusions, [&](const catalog::Axes& exclusion) {
    return std::ranges::all_of(exclusion,
                               [&](const auto& axis) { return has_name(axis.second, values.at(axis.first)[0]); });
  });
}

std::string name_of(const Cell& cell, bool releases_vary, const std::optional<catalog::AppSpec>& app) {
  if (cell.format == "whl")
    return fmt::format("zluda_runtime-{}+rocm{}-py3-none-win_amd64.whl", cell.release, cell.rocm);
  if (app) return fmt::format("{}-{}-win32-x64-{}.{}", app->name, app->version, cell.variant, cell.format);
  return fmt::format("win32-x64-rocm{}{}{}.{}", cell.rocm, releases_vary ? "-zluda" + cell.release : "",
                     cell.python.empty() ? "" : "-py" + cell.python, cell.format);
}

/// An app has one channel for each ROCm version and variant, and so one runtime.
void require_fit_for_app(const Cell& cell, const std::vector<Cell>& others) {
  if (cell.python.empty())
    throw usage_error("[app] needs a Python to run on", "name one in [matrix], or with --python or --base");
  for (const auto& other : others) {
    if (other.variant != cell.variant || other.python.empty() ||
        (other.python == cell.python && other.release == cell.release))
      continue;
    throw usage_error(
        fmt::format("[app] takes one Python and one release for each ROCm version or variant, and {} has more",
                    cell.variant),
        "list one of each, or exclude the other cells");
  }
}

/// ROCm 5 and 6, or for a release that is named, those that it has builds for.
Strings default_majors(const std::string& release, const catalog::Catalog& catalog) {
  Strings majors;
  for (const auto& build : catalog.builds) {
    if (same_name(build.release, release)) majors.push_back(std::to_string(build.rocm));
  }
  return majors.empty() ? Strings{"5", "6"} : majors;
}

/// Beside variants of its own, an app has ZLUDA's cells only if its manifest or the flags say something of them.
Strings default_variants(const catalog::MatrixSpec& matrix, const catalog::Catalog& catalog) {
  const catalog::RuntimeSpec& runtime = catalog.runtime;
  Strings names;
  if (catalog.variants.empty() || matrix.axes.contains("rocm") || matrix.axes.contains("release") || runtime.lock ||
      runtime.requirements)
    names.emplace_back(catalog::kZludaVariants);
  for (const auto& spec : catalog.variants) names.push_back(spec.variant.name);
  return names;
}

}  // namespace

std::vector<catalog::Variant> variants_of(const std::vector<Cell>& cells, const catalog::Catalog& catalog) {
  const auto has_channel = [&](const std::string& name) {
    return std::ranges::any_of(cells,
                               [&](const Cell& cell) { return cell.variant == name && cell.format == "tar.br"; });
  };
  std::vector<catalog::Variant> variants;
  for (const auto& cell : cells) {
    if (catalog.app && cell.rocm != 0 && cell.format == "tar.br") variants.push_back({cell.variant});
  }
  const size_t of_zluda = variants.size();
  for (const auto& spec : catalog.variants) {
    if (has_channel(spec.variant.name)) variants.push_back(spec.variant);
  }
  const auto own = variants.begin() + static_cast<std::ptrdiff_t>(of_zluda);
  std::rotate(variants.begin(), own,
              std::find_if(own, variants.end(), [](const auto& each) { return each.cards.empty(); }));
  return variants;
}

void set_axis(catalog::MatrixSpec& matrix, const std::string& axis, const Strings& values) {
  if (values.empty()) return;
  matrix.axes[axis].clear();
  for (const auto& value : values) matrix.axes[axis].push_back(checked(axis, value));
}

void override_axes(catalog::MatrixSpec& matrix, std::string_view config) {
  if (means_no_change(config)) return;
  Strings seen;
  for (const auto& group : split(config, ';')) {
    const auto [axis, text] = split_axis(group, "--config 'rocm:5,6;python:3.12.10'");
    const Strings values = split(text, ',');
    if (values.empty() || contains(seen, axis)) {
      throw usage_error(fmt::format("--config gives {} {}", axis, values.empty() ? "no value" : "twice"),
                        "list its values once, with commas between them");
    }
    seen.push_back(axis);
    if (same_name(text, "None")) matrix.axes.erase(axis);
    if (!means_no_change(text)) set_axis(matrix, axis, values);
  }
}

void add_exclusions(catalog::MatrixSpec& matrix, std::string_view exclude) {
  if (means_no_change(exclude)) return;
  for (const auto& group : split(exclude, ';')) {
    catalog::Axes exclusion;
    for (const auto& pair : split(group, ',')) {
      const auto [axis, value] = split_axis(pair, "--exclude 'rocm:5,python:3.12.10;format:zip'");
      exclusion[axis].push_back(checked(axis, value));
    }
    if (!exclusion.empty()) matrix.exclusions.push_back(std::move(exclusion));
  }
}

std::vector<Cell> expand(const catalog::MatrixSpec& matrix, const catalog::Catalog& catalog) {
  const auto values = [&](const std::string& axis, const Strings& otherwise) {
    Strings unique;
    for (const auto& value : matrix.axes.contains(axis) ? matrix.axes.at(axis) : otherwise) {
      if (!has_name(unique, value)) unique.push_back(value);
      if (unique.size() > kMaxCells) throw usage_error(axis + " has more than 256 values", "list fewer");
    }
    return unique;
  };
  const Strings releases = values("release", {""});
  const Strings variants = values("variant", default_variants(matrix, catalog));
  std::vector<Cell> cells;
  const auto add = [&](Cell cell) {
    const catalog::Build* usual = catalog.default_for(cell.rocm);
    if (cell.release.empty() && usual != nullptr) cell.release = usual->release;
    if (is_excluded(cell, matrix.exclusions)) return;
    // A wheel serves every Python, so cells that differ only in that are one.
    if (cell.format == "whl") cell.python.clear();
    cell.name = name_of(cell, releases.size() > 1, catalog.app);
    if (catalog.app && cell.format != "whl") require_fit_for_app(cell, cells);
    if (std::ranges::find(cells, cell.name, &Cell::name) == cells.end()) cells.push_back(std::move(cell));
    if (cells.size() > kMaxCells)
      throw usage_error("the matrix has more than the limit of 256 cells", "list fewer values");
  };
  for (const auto& python : values("python", {""})) {
    for (const auto& release : contains(variants, catalog::kZludaVariants) ? releases : Strings()) {
      for (const auto& rocm : values("rocm", default_majors(release, catalog))) {
        for (const auto& format : values("format", {"tar.br"}))
          add({Version(rocm)[0], release, python, format, "", catalog::Variant::of_zluda(Version(rocm)[0]).name});
      }
    }
    for (const auto& name : variants) {
      if (name == catalog::kZludaVariants) continue;
      if (std::ranges::none_of(catalog.variants, [&](const auto& spec) { return spec.variant.name == name; }))
        throw usage_error("the manifest has no [[variant]] named " + name, "name one that it has, or zluda");
      for (const auto& format : values("format", {"tar.br"})) {
        if (format != "whl") add({0, "", python, format, "", name});
      }
    }
  }
  if (cells.empty()) throw usage_error("the exclusions leave no cell to build", "exclude less");
  return cells;
}

Cell find_cell(const std::vector<Cell>& cells, const std::string& name) {
  std::vector<Cell> found;
  Strings names;
  for (const auto& cell : cells) {
    if (cell.name == name || cell.name == name + "." + cell.format) found.push_back(cell);
    names.push_back(cell.name);
  }
  if (found.size() == 1) return found[0];
  throw usage_error(fmt::format("the matrix has no one cell named {}", name),
                    fmt::format("pass the flags that `matrix` was given, and one of {}", join_some(names, 8)));
}

}  // namespace zludapack::pack
