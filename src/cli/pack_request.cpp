#include "cli/pack_request.hpp"

#include <fmt/format.h>

#include <set>

#include "base/url.hpp"
#include "base/user_paths.hpp"
#include "cli/wording.hpp"

namespace zludapack {
namespace {

/// Windows' shells leave `*` to the program.
void add_matches(std::vector<Path>& paths, const Path& pattern) {
  const Strings names = contains(pattern.name(), '*') ? list_folder(pattern.parent(), pattern.name()) : Strings();
  if (names.empty() && contains(pattern.name(), '*')) require_file(pattern, "the wheel");
  if (names.empty()) paths.push_back(pattern);
  for (const auto& name : names) paths.push_back(pattern.parent() / name);
}

RuntimeRecipe recipe_of(const PackOptions& options, const Catalog& catalog) {
  RuntimeRecipe recipe{.spec = catalog.runtime, .jobs = options.jobs.count()};
  RuntimeSpec& spec = recipe.spec;
  if (options.base || !options.python.empty()) spec.base = options.base;
  if (options.lock) spec.lock = options.lock;
  for (const auto& wheel : options.wheels) add_matches(spec.wheels, wheel);
  std::ranges::copy(options.exclude_files, std::back_inserter(spec.exclude_files));
  std::ranges::copy(values_of(options.extras), std::back_inserter(spec.extras));
  std::ranges::copy(values_of(options.groups), std::back_inserter(spec.groups));
  spec.slim = spec.slim || options.slim;
  if (options.python.size() == 1 && names_python_zip(options.python[0]))
    recipe.python_zip = typed_path(options.python[0]);
  return recipe;
}

void require_consistent(const PackRequest& request, const MatrixSpec& matrix) {
  const RuntimeSpec& spec = request.runtime.spec;
  if (!matrix.axes.contains("python") && (spec.lock || !spec.wheels.empty() || !spec.exclude_files.empty())) {
    throw usage_error("wheels, a lock file and --exclude-files are for a runtime",
                      "name its Python with --python or --base");
  }
  if (!matrix.axes.contains("python") && (spec.slim || request.reuse))
    throw usage_error("--slim and --reuse are for a runtime", "name its Python with --python or --base");
  if (!spec.lock && (!spec.extras.empty() || !spec.groups.empty()))
    throw usage_error("extras and groups are those of a lock file", "name one with --lock");
  std::set<std::pair<int, std::string>> builds;
  for (const auto& cell : request.cells) {
    builds.emplace(cell.rocm, cell.release);
    quality_for({cell.format, request.settings.quality});
  }
  if (request.sha256 && builds.size() > 1)
    throw usage_error("--sha256 covers one zip, and this would pack several", "choose one with --rocm and --release");
}

}  // namespace

void PackOptions::declare_cells(Flags& flags) {
  build.declare(flags);
  flags.path("--base DIR", base, "Make a runtime from an embedded Python that has torch");
  flags.texts("--python V|ZIP", python, "Make a runtime from an embeddable or a standalone Python").excludes("--base");
  flags.texts("--format F", formats, "tar.br (default), tar.zst, tar.gz, zip or whl");
  flags.text("--config AXES", config, "Replace axes of the matrix: 'rocm:5,6;python:3.12.10'");
  flags.text("--exclude CELLS", exclude, "Drop cells: 'rocm:5,python:3.12.10;format:zip'");
}

PackRequest pack_request_of(const PackOptions& options, const Catalog& catalog, const Fetcher& fetcher,
                            Reporter& reporter) {
  PackRequest request{.sha256 = options.build.sha256,
                      .runtime = recipe_of(options, catalog),
                      .output = options.output.value_or(Path("dist")),
                      .settings = {.quality = options.quality, .jobs = options.jobs.count(), .mtime = bundle_mtime()},
                      .part_size = options.part_size,
                      .reuse = options.reuse,
                      .repository = public_url(options.repository.value_or("")),
                      .commit = options.commit.value_or(""),
                      .in_words = [](const Remedy& remedy) { return in_words(remedy); }};
  MatrixSpec matrix = catalog.matrix;
  override_axes(matrix, options.config.value_or(""));
  add_exclusions(matrix, options.exclude.value_or(""));
  Strings majors;
  for (const int major : options.build.rocm) majors.push_back(std::to_string(major));
  set_axis(matrix, "rocm", majors);
  set_axis(matrix, "format", values_of(options.formats));
  if (options.build.release) set_axis(matrix, "release", values_of({*options.build.release}));
  if (request.runtime.spec.base || request.runtime.python_zip) {
    matrix.axes["python"] = {python_label(request.runtime, catalog)};
  } else {
    set_axis(matrix, "python", values_of(options.python));
  }
  if (options.build.from) {
    request.release = load_zluda(options.build.one(), catalog, fetcher, reporter);
    const std::string rocm = std::to_string(request.release->build.rocm);
    MatrixSpec asked;
    override_axes(asked, options.config.value_or(""));
    if (asked.axes.contains("rocm") && !contains(asked.axes["rocm"], rocm)) {
      throw usage_error(fmt::format("--from holds {}, which --config does not ask for", request.release->build.label()),
                        "leave rocm out of --config, or name another file");
    }
    matrix.axes["rocm"] = {rocm};
    matrix.axes["release"] = {request.release->build.release};
  }
  request.cells = expand(matrix, catalog);
  const auto is_wheel = [](const Cell& cell) { return cell.format == "whl"; };
  if ((options.base || !options.python.empty()) && std::ranges::all_of(request.cells, is_wheel))
    reporter.warn("a wheel holds ZLUDA alone, so the runtime's Python and packages are not used");
  if (options.cell) request.cells = {find_cell(request.cells, *options.cell)};
  require_consistent(request, matrix);
  if (options.secret_key) {
    request.key = std::make_shared<SecretKey>(load_secret_key(*options.secret_key));
    request.key_file = Content::of_bytes(open_file(*options.secret_key));
  }
  if (const auto& app = catalog.app) {
    const auto key = request.key ? std::optional(request.key->public_key()) : std::nullopt;
    request.runtime.app = {*app, key, request.output};
    if (!key && url_scheme(app->updates) == "http" && !is_safe_channel(app->updates))
      reporter.warn("an app that is not signed takes no updates over plain HTTP", "pack it with --sign, or use HTTPS");
  }
  return request;
}

}  // namespace zludapack
