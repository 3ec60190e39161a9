// The commands `pack` and `matrix`.
#include <charconv>

#include "cli/command.hpp"
#include "python/requirement.hpp"
#include "resolve/runtime_lock.hpp"
#include "ship/previous.hpp"

namespace zludapack::cli {
namespace {

struct PackOptions {
  BuildOptions build;
  Strings python, formats;
  std::optional<Path> base;
  MaybeText config, exclude, app_version;

  std::optional<Path> output, lock, requirements, reuse, secret_key;
  std::vector<Path> wheels;
  Strings exclude_files, extras, groups;
  bool slim = false;
  MaybeText cell, repository, commit, previous, channel, torch_index;
  std::optional<int> quality;
  std::optional<uint64_t> part_size;
  JobsOption jobs;

  /// The flags that say which cells there are. `matrix` has only these.
  void declare_cells(Flags& flags);
  catalog::Catalog catalog_of(const ManifestOption& manifest) const;
};

/// Windows' shells leave `*` to the program.
void add_matches(std::vector<Path>& paths, const Path& pattern) {
  const Strings names = contains(pattern.name(), '*') ? list_folder(pattern.parent(), pattern.name()) : Strings();
  if (names.empty() && contains(pattern.name(), '*')) require_file(pattern, "the wheel");
  if (names.empty()) paths.push_back(pattern);
  for (const auto& name : names) paths.push_back(pattern.parent() / name);
}

pack::RuntimeRecipe recipe_of(const PackOptions& options, const catalog::Catalog& catalog) {
  pack::RuntimeRecipe recipe{.spec = catalog.runtime, .jobs = options.jobs.count()};
  catalog::RuntimeSpec& spec = recipe.spec;
  if (options.base || !options.python.empty()) spec.base = options.base;
  if (options.lock || options.requirements)
    std::tie(spec.lock, spec.requirements) = std::pair(options.lock, options.requirements);
  for (const auto& wheel : options.wheels) add_matches(spec.wheels, wheel);
  std::ranges::copy(options.exclude_files, std::back_inserter(spec.exclude_files));
  std::ranges::copy(values_of(options.extras), std::back_inserter(spec.extras));
  std::ranges::copy(values_of(options.groups), std::back_inserter(spec.groups));
  spec.slim = spec.slim || options.slim;
  if (options.python.size() == 1 && names_python_zip(options.python[0]))
    recipe.python_zip = typed_path(options.python[0]);
  return recipe;
}

void require_consistent(const pack::PackRequest& request, const catalog::MatrixSpec& matrix, bool has_variants) {
  const catalog::RuntimeSpec& spec = request.runtime.spec;
  if (!matrix.axes.contains("python") &&
      (spec.lock || spec.requirements || !spec.wheels.empty() || !spec.exclude_files.empty())) {
    throw usage_error("wheels, a lock file and --exclude-files are for a runtime",
                      "name its Python with --python or --base");
  }
  if (!matrix.axes.contains("python") && (spec.slim || request.reuse))
    throw usage_error("--slim and --reuse are for a runtime", "name its Python with --python or --base");
  if (!spec.lock && !has_variants && (!spec.extras.empty() || !spec.groups.empty()))
    throw usage_error("extras and groups are those of a lock file", "name one with --lock");
  std::set<std::pair<int, std::string>> builds;
  for (const auto& cell : request.cells) {
    if (cell.rocm != 0) builds.emplace(cell.rocm, cell.release);
    bundle::quality_for({cell.format, request.settings.quality});
  }
  if (request.sha256 && builds.size() > 1)
    throw usage_error("--sha256 covers one zip, and this would pack several", "choose one with --rocm and --release");
}

void PackOptions::declare_cells(Flags& flags) {
  build.declare(flags);
  flags.path("--base DIR", base, "Make a runtime from an embedded Python that has torch");
  flags.texts("--python V|ZIP", python, "Make a runtime from an embeddable or a standalone Python").excludes("--base");
  flags.texts("--format F", formats, "tar.br (default), tar.zst, tar.gz, zip or whl");
  flags.text("--config AXES", config, "Replace axes of the matrix: 'rocm:5,6;python:3.12.10'");
  flags.text("--exclude CELLS", exclude, "Drop cells: 'rocm:5,python:3.12.10;format:zip'");
  flags.text("--app-version V", app_version, "Replace the app's version, as with a tag such as v1.2.0")
      .checked([](const std::string& text) { return python::PackageVersion::parse(text).has_value(); },
               "a version such as 1.2.0 or v1.3rc1");
}

catalog::Catalog PackOptions::catalog_of(const ManifestOption& manifest) const {
  catalog::Catalog catalog = manifest.catalog();
  if (!catalog.app && (app_version || previous || channel))
    throw usage_error("--app-version, --previous and --channel are for an app",
                      to_pass("name a manifest with [app], by", {"--manifest", "FILE"}));
  if (app_version) catalog.app.value().version = python::PackageVersion::parse(*app_version).value().normal_form();
  return catalog;
}

void name_unserved_cards(const pack::PackRequest& request, const std::vector<pack::CellResult>& results,
                         const catalog::Catalog& catalog, Reporter& reporter) {
  std::map<std::string, std::string> torches;
  for (const auto& result : results) torches[result.cell.variant] = result.torch;
  const Strings cards =
      request.variants.empty() ? Strings() : assess::unserved_cards(request.variants, torches, catalog);
  if (cards.empty()) return;
  const std::string message = "no variant serves " + join(cards, ", ");
  // An app without variants is meant for ZLUDA alone.
  catalog.variants.empty() ? reporter.note(report::as_sentence(message))
                           : reporter.warn(message, "add a [[variant]] without `cards`, with a torch for the CPU");
}

/// The manifest's matrix and recipe with the flags on top, which `pack` builds and `matrix` prints.
pack::PackRequest pack_request_of(const PackOptions& options, const catalog::Catalog& catalog,
                                  const fetch::Fetcher& fetcher, Reporter& reporter) {
  pack::PackRequest request{
      .sha256 = options.build.sha256,
      .runtime = recipe_of(options, catalog),
      .output = options.output.value_or(Path("dist")),
      .settings = {.quality = options.quality, .jobs = options.jobs.count(), .mtime = pack::bundle_mtime()},
      .part_size = options.part_size,
      .reuse = options.reuse,
      .repository = public_url(options.repository.value_or("")),
      .commit = options.commit.value_or(""),
      .in_words = [](const Fix& fix) { return report::in_words(fix); }};
  catalog::MatrixSpec matrix = catalog.matrix;
  pack::override_axes(matrix, options.config.value_or(""));
  pack::add_exclusions(matrix, options.exclude.value_or(""));
  Strings majors;
  for (const int major : options.build.rocm) majors.push_back(std::to_string(major));
  pack::set_axis(matrix, "rocm", majors);
  pack::set_axis(matrix, "format", values_of(options.formats));
  if (options.build.release) pack::set_axis(matrix, "release", values_of({*options.build.release}));
  if (request.runtime.spec.base || request.runtime.python_zip) {
    matrix.axes["python"] = {pack::python_label(request.runtime, catalog)};
  } else {
    pack::set_axis(matrix, "python", values_of(options.python));
  }
  if (options.build.from) {
    request.release = bundle::load_zluda(options.build.one(), catalog, fetcher, reporter);
    const std::string rocm = std::to_string(request.release->build.rocm);
    catalog::MatrixSpec asked;
    pack::override_axes(asked, options.config.value_or(""));
    if (asked.axes.contains("rocm") && !contains(asked.axes["rocm"], rocm)) {
      throw usage_error(fmt::format("--from holds {}, which --config does not ask for", request.release->build.label()),
                        "leave rocm out of --config, or name another file");
    }
    matrix.axes["rocm"] = {rocm};
    matrix.axes["release"] = {request.release->build.release};
  }
  request.cells = pack::expand(matrix, catalog);
  const auto is_wheel = [](const pack::Cell& cell) { return cell.format == "whl"; };
  if ((options.base || !options.python.empty()) && std::ranges::all_of(request.cells, is_wheel))
    reporter.warn("a wheel holds ZLUDA alone, so the runtime's Python and packages are not used");
  request.variants = pack::variants_of(request.cells, catalog);
  request.channel = options.channel.value_or(request.channel);
  if (options.cell) request.cells = {pack::find_cell(request.cells, *options.cell)};
  require_consistent(request, matrix, !catalog.variants.empty());
  if (options.secret_key) request.key = std::make_shared<fetch::SecretKey>(fetch::load_secret_key(*options.secret_key));
  if (const auto& app = catalog.app) {
    fetch::PublicKeys keys;
    if (request.key) keys.push_back(request.key->public_key());
    std::ranges::copy_if(app->keys, std::back_inserter(keys),
                         [&](const auto& key) { return request.key && !contains(keys, key); });
    request.runtime.app = {*app, keys, request.output};
    if (keys.empty() && url_scheme(app->updates) == "http" && !fetch::is_safe_channel(app->updates))
      reporter.warn("an app that is not signed takes no updates over plain HTTP", "pack it with --sign, or use HTTPS");
  }
  return request;
}

/// "1900M", "1.5GiB", "100kB": powers of 1024, unless the unit is kB, MB or GB. CLI11's sizes have no fractions.
std::optional<uint64_t> parse_part_size(const std::string& text) {
  const std::map<std::string, double> units{{"", 1},     {"b", 1},      {"k", kKiB},   {"kib", kKiB},
                                            {"kb", 1e3}, {"m", kMiB},   {"mib", kMiB}, {"mb", 1e6},
                                            {"g", kGiB}, {"gib", kGiB}, {"gb", 1e9}};
  double number = 0;
  const char* end = text.data() + text.size();
  const auto unit = units.find(lower(trim(std::string(std::from_chars(text.data(), end, number).ptr, end))));
  const double size = unit == units.end() ? 0 : number * unit->second;
  if (size >= 1 && size < 2.0 * kGiB) return static_cast<uint64_t>(size);
  return std::nullopt;
}

class PackCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"pack",
            "Write bundles and SHA256SUMS",
            {{"Pack ZLUDA for HIP SDK 6 as a zip", "--rocm 6 --format zip"},
             {"Pack a runtime with Python and the packages of a lock file",
              "--rocm 6 --python 3.12.10 --lock pylock.toml --split 1900M"},
             {"Pack and sign the app that a manifest describes", "--manifest app.toml --slim --sign minisign.key"}}};
  }

  void declare(Flags& flags) override {
    flags.path("-o,--output DIR", options_.output, "Where to write them (default: dist)");
    options_.declare_cells(flags);
    flags.text("--cell NAME", options_.cell, "Build only this cell of the matrix");
    flags.paths("--wheel FILE", options_.wheels, "Add wheels to the runtime");
    flags.path("--lock FILE", options_.lock, "Add the packages of a PEP 751 pylock.toml to the runtime");
    flags
        .path("--requirements FILE", options_.requirements,
              "Add those of a requirements.txt or pyproject.toml, which uv resolves")
        .excludes("--lock");
    declare_torch_index(flags, options_.torch_index);
    flags.texts("--extra NAME", options_.extras, "Add an extra of the lock file");
    flags.texts("--group NAME", options_.groups, "Add a dependency group of the lock file");
    flags.toggle("--slim", options_.slim, "Leave out what torch cannot use on ZLUDA");
    flags.texts("--exclude-files GLOB", options_.exclude_files, "Leave files out of the runtime");
    flags.number("--quality N", options_.quality, 0, 19, "The compressor's level (default: 5 for tar.br)");
    options_.jobs.declare(flags);
    flags.parsed("--split SIZE", options_.part_size, parse_part_size,
                 "a size under GitHub's limit of 2 GiB, such as 1900M",
                 "Cut each bundle into parts of this size, such as 1900M");
    flags.path("--reuse BUNDLE", options_.reuse, "Copy the chunks that have not changed from an earlier .tar.br");
    flags
        .text("--previous URL", options_.previous,
              "Reuse the last release in this folder, and check that its users can take this one")
        .checked(names_a_path, "a folder or its URL")
        .excludes("--reuse");
    flags.text("--channel NAME", options_.channel, "Publish it for those who follow this channel, such as beta")
        .checked(catalog::is_short_name, "a name in small letters, such as beta");
    flags.path("--sign KEY", options_.secret_key, "Sign with this secret key of minisign's");
    flags.text("--repository NAME", options_.repository, "Record this repository in each bundle");
    flags.text("--commit ID", options_.commit, "Record this commit in each bundle");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const catalog::Catalog catalog = options_.catalog_of(manifest_);
    const fetch::Fetcher fetcher = network_.fetcher(reporter);
    pack::PackRequest request = pack_request_of(options_, catalog, fetcher, reporter);
    if (options_.previous) request.previous = ship::read_previous(*options_.previous, request, fetcher);
    resolve::RuntimeLocks locks(catalog, options_.torch_index, fetcher);
    request.make_lock = [&](const catalog::RuntimeSpec& spec, const pack::Cell& cell) {
      return locks.lock(spec, cell.python, cell.rocm != 0);
    };
    const std::vector<pack::CellResult> results = pack::pack(real_disk(), request, catalog, fetcher, reporter);
    name_unserved_cards(request, results, catalog, reporter);
    Reply reply;
    reply.json = {{"output", request.output.display()}, {"cells", Json::array()}};
    size_t packed = 0;
    for (const auto& [cell, files, error, log, torch] : results) {
      Json json = {{"name", cell.name}, {"ok", !error}, {"files", Json::array()}, {"log", log.display()}};
      for (const auto& file : files) {
        json["files"].push_back({{"name", file.name}, {"size", file.size}, {"sha256", file.sha256}});
        reply.lines.say(" + {} ({})", (request.output / file.name).display(), format_size(file.size));
      }
      if (error) {
        json["error"] = error_json(*error);
        reply.lines.say(" ! {} failed: {} (see {})", cell.name, error->what(), log.display());
        if (!reply.error) reply.error = error;
      }
      packed += error ? 0 : 1;
      reply.json["cells"].push_back(std::move(json));
    }
    reply.lines.say("Packed {} of {}{}", packed, count_of(request.cells.size(), "bundle"),
                    packed > 0 ? "; their hashes are in " + (request.output / "SHA256SUMS").display() : "");
    return reply;
  }

 private:
  PackOptions options_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

class MatrixCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"matrix",
            "List the bundles that pack would build, for GitHub Actions",
            {{"Print the cells for two ROCm versions in two formats", "--rocm 5,6 --format tar.br,zip"}}};
  }

  void declare(Flags& flags) override {
    options_.declare_cells(flags);
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const catalog::Catalog catalog = options_.catalog_of(manifest_);
    const pack::PackRequest request = pack_request_of(options_, catalog, network_.fetcher(reporter), reporter);
    Reply reply;
    for (const auto& cell : request.cells) {
      if (cell.rocm != 0 && !request.release && catalog.find(cell.release, cell.rocm) == nullptr)
        reporter.warn(fmt::format("{} will fail: the catalogue has no such build", cell.name));
      Json json = {{"name", cell.name}, {"rocm", cell.rocm}, {"release", cell.release}};
      if (cell.rocm == 0) json = {{"name", cell.name}, {"rocm", nullptr}, {"release", nullptr}};
      if (catalog.app) json["variant"] = cell.variant;
      if (!cell.python.empty()) json["python"] = cell.python;
      json["format"] = cell.format;
      reply.json["include"].push_back(std::move(json));
    }
    reply.script = dump_json(reply.json, -1) + "\n";
    return reply;
  }

 private:
  PackOptions options_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> pack_command() { return std::make_unique<PackCommand>(); }
std::unique_ptr<Subcommand> matrix_command() { return std::make_unique<MatrixCommand>(); }

}  // namespace zludapack::cli
