#include "pack/packer.hpp"

#include <fmt/format.h>

#include "pack/checksums.hpp"
#include "util/embedded.hpp"

namespace zludapack::pack {
namespace {

/// Passes everything on, and keeps a copy for the cell's log.
class CellLog final : public Reporter {
 public:
  explicit CellLog(Reporter& next) : next_(next) {}
  void note(const std::string& line) override { next_.note(keep("", line)); }
  void detail(const std::string& line) override { next_.detail(keep("", line)); }
  void warn(const std::string& line, const Fix& fix) override { next_.warn(keep("warning: ", line), fix); }
  void progress(const Progress& progress) override { next_.progress(progress); }

  std::string keep(std::string_view prefix, const std::string& line) {
    const std::scoped_lock lock(mutex_);
    text += fmt::format("{}{}\n", prefix, printable(line));
    return line;
  }

  std::string text;

 private:
  Reporter& next_;
  std::mutex mutex_;
};

/// By where links lead, also for a path that does not exist yet.
bool is_within(const Path& path, const Path& real_folder) {
  return real_path(path) == real_folder || real_path(path).below(real_folder) ||
         (!exists(path) && path.parent() != path && is_within(path.parent(), real_folder));
}

void check_signing(const PackRequest& request) {
  require_same_signer(request.output / kChecksumsName, request.key.get());
  const auto& app = request.runtime.app;
  for (const auto& cell : request.cells) {
    if (!app || cell.python.empty()) continue;
    require_same_signer(request.output / bundle::channel_file_name(app->spec.name, cell.variant, request.channel),
                        request.key.get());
    if (request.key || app->spec.updates.empty() || !app->spec.is_signed) continue;
    throw Error(
        Fault::Usage, "bad-key",
        "without a key, this app could never check an update's signature, and signed copies would refuse it",
        to_pass("sign it with", {"--sign", "KEY"}).or_else("to rely on HTTPS alone, put `signed = false` in [app]"));
  }
}

class Packer {
 public:
  Packer(Disk& disk, const PackRequest& request, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher)
      : disk_(disk), request_(request), catalog_(catalog), fetcher_(fetcher) {}

  void build(CellResult& result, const archive::Hashes& replaced, Reporter& log) {
    const Cell& cell = result.cell;
    const fetch::Fetcher fetcher = fetcher_.reporting_to(log);
    bundle::BundleSettings settings = request_.settings;
    settings.format = cell.format;
    archive::PartWriter out(disk_, request_.output / cell.name,
                            cell.format == "whl" ? std::nullopt : request_.part_size);
    if (!cell.python.empty()) {
      const bundle::BundleContents contents = runtime_for(cell, fetcher, log);
      result.torch = torch_in(contents.files).value_or(python::TorchBuild()).version;
      return write_runtime(result, out, contents, settings, replaced, log);
    }
    const catalog::ZludaFiles release = zluda_for(cell, Spool::kUsualMemory, fetcher, log);
    if (cell.format == "whl") {
      bundle::write_zip(out, wheel_contents(release, stamped({}), catalog_), settings);
    } else {
      bundle::BundleContents contents = overlay_contents(release, catalog_);
      contents.index = stamped(std::move(contents.index));
      bundle::write_bundle(out, contents, settings, nullptr, progress_of(cell, log));
    }
    result.files = out.commit(replaced);
  }

  /// Its chunks serve the next runtime. They are only a cache, so a bundle that has none is no reason to stop.
  void reuse(const Bytes& bytes, const std::string& name, Reporter& reporter, const bundle::StreamMap& vouched = {}) {
    try_to([&] { earlier_ = std::make_unique<bundle::EarlierBundle>(bytes, vouched); });
    if (!earlier_ || earlier_->chunks.empty())
      reporter.warn(name + " has no chunks to reuse: it is damaged, or no .tar.br with an index");
  }

 private:
  static std::function<void(uint64_t, uint64_t)> progress_of(const Cell& cell, Reporter& log) {
    return [&cell, &log](uint64_t done, uint64_t total) { log.progress({Phase::Pack, cell.name, done, total}); };
  }

  const catalog::Build& build_for(const Cell& cell) const {
    if (request_.release) return request_.release->build;
    return catalog_.select(cell.release.empty() ? std::nullopt : std::optional(cell.release), cell.rocm);
  }

  catalog::ZludaFiles zluda_for(const Cell& cell, size_t in_memory, const fetch::Fetcher& fetcher,
                                Reporter& log) const {
    return request_.release ? *request_.release
                            : catalog::fetch_zluda(build_for(cell), request_.sha256, fetcher, log, in_memory);
  }

  bundle::BundleContents runtime_for(const Cell& cell, const fetch::Fetcher& fetcher, Reporter& log) {
    RuntimeRecipe recipe = request_.runtime;
    const auto own =
        std::ranges::find_if(catalog_.variants, [&](const auto& each) { return each.variant.name == cell.variant; });
    if (own != catalog_.variants.end()) take_packages(own->packages, recipe.spec);
    if (recipe.spec.requirements) recipe.spec.lock = request_.make_lock(recipe.spec, cell);
    bundle::BundleContents contents;
    if (own != catalog_.variants.end()) {
      contents = variant_contents(base_for(recipe, cell, fetcher, log), own->variant);
    } else {
      require_fitting_wheels(recipe.spec, cell.python, build_for(cell));
      // ZLUDA comes last in the bundle, and would take up memory all the while.
      const catalog::ZludaFiles release = zluda_for(cell, 0, fetcher, log);
      RuntimeBase base = base_for(recipe, cell, fetcher, log);
      if (recipe.spec.slim) slim_down(base.files, catalog_.slim, release.build.launch, log);
      contents = runtime_contents(std::move(base), release, catalog_, log);
    }
    contents.index = stamped(std::move(contents.index));
    contents.index.python = cell.python;
    if (const auto& app = recipe.app) {
      contents.index.app = {app->spec.name,
                            app->spec.version,
                            app->spec.updates,
                            app->spec.title,
                            own != catalog_.variants.end() ? own->variant : catalog::Variant{cell.variant},
                            app->keys};
    }
    const RelPath notices{std::string(bundle::kNoticesName)};
    Content text = notices_for(contents.files, contents.index);
    if (const Content* makers = contents.files.find(notices))
      text = Content::of_text(makers->read() + "\r\n" + text.read());
    contents.files.put(notices, text);
    return contents;
  }

  static void take_packages(const catalog::PackageSources& own, catalog::RuntimeSpec& spec) {
    if (own.lock || own.requirements)
      std::tie(spec.lock, spec.requirements, spec.torch_index) = std::tie(own.lock, own.requirements, own.torch_index);
    spec.wheels.insert(spec.wheels.end(), own.wheels.begin(), own.wheels.end());
  }

  void write_runtime(CellResult& result, archive::PartWriter& out, const bundle::BundleContents& contents,
                     const bundle::BundleSettings& settings, const archive::Hashes& replaced, Reporter& log) {
    const Cell& cell = result.cell;
    const auto found = cell.format == "tar.br" ? request_.previous.find(cell.variant) : request_.previous.end();
    const PreviousCell* previous = found == request_.previous.end() ? nullptr : &found->second;
    std::function<void()> give_up = [] {};
    if (previous != nullptr) {
      const auto failure = failure_of([&] {
        Bytes bytes;
        give_up = previous->open(bytes);
        reuse(bytes, previous->channel.parts.at(0).name, log,
              previous->is_vouched_for ? previous->channel.map : bundle::StreamMap());
      });
      if (failure) log.warn(fmt::format("nothing of the last release is reused: {}", failure->what()));
    }
    const bundle::WrittenBundle bundle =
        bundle::write_bundle(out, contents, settings, earlier_.get(), progress_of(cell, log));
    if (cell.format != "tar.br") {
      result.files = out.commit(replaced);
      return;
    }
    if (earlier_ && (request_.reuse || previous != nullptr)) {
      log.note(fmt::format("Reused {} of the {} in {}", format_size(bundle.reused),
                           format_size(bundle.map.index_offset + bundle.map.index_size), cell.name));
    }
    // The new bundle may take the place of the earlier one, which Windows allows only once that is closed.
    earlier_.reset();
    give_up();
    const auto& app = contents.index.app;
    if (previous != nullptr && previous->channel.version == app.value().version &&
        previous->channel.map.index_sha256 != bundle.map.index_sha256) {
      throw Error(Fault::Unsuitable, "same-version",
                  fmt::format("{} is published already with other files, so its users would refuse this", app->label()),
                  "raise `version` in [app]");
    }
    result.files = out.commit(replaced);
    if (cell.name != request_.cells.back().name)
      reuse(archive::open_joined(request_.output / result.files[0].name, "the bundle"), cell.name, log, bundle.map);
    if (!app) return;
    const bundle::Channel channel{app->name,  app->version,     cell.variant, result.files,
                                  bundle.map, request_.channel, result.torch, app->keys};
    const Path path = request_.output / bundle::channel_file_name(app->name, cell.variant, request_.channel);
    std::ranges::copy(publish_signed(disk_, path, bundle::format_channel(channel), request_.key.get()),
                      std::back_inserter(result.files));
  }

  bundle::BundleIndex stamped(bundle::BundleIndex index) const {
    index.made_by = program_version();
    index.repository = request_.repository;
    index.commit = request_.commit;
    return index;
  }

  /// ZLUDA's cells share one for each Python.
  const RuntimeBase& base_for(const RuntimeRecipe& recipe, const Cell& cell, const fetch::Fetcher& fetcher,
                              Reporter& log) {
    if (const std::string key = cell.python + (cell.rocm != 0 ? "" : cell.variant); key != base_key_) {
      base_key_.clear();
      base_ = {};
      base_ = load_runtime_base(recipe, cell.python, catalog_, fetcher, log);
      base_key_ = key;
    }
    return base_;
  }

  Disk& disk_;
  const PackRequest& request_;
  const catalog::Catalog& catalog_;
  const fetch::Fetcher& fetcher_;
  std::string base_key_;
  RuntimeBase base_;
  std::unique_ptr<bundle::EarlierBundle> earlier_;
};

/// What leads a user to the variants. Each job of a matrix writes the same.
std::vector<archive::WrittenFile> publish_entry(Disk& disk, const PackRequest& request,
                                                const std::optional<std::pair<std::string, std::string>>& setup) {
  const catalog::AppSpec& app = request.runtime.app.value().spec;
  auto files = publish_signed(disk, request.output / bundle::channel_file_name(app.name, "", request.channel),
                              bundle::format_variant_list({app.name, app.version, request.channel, request.variants}),
                              request.key.get());
  if (setup) files.push_back(publish_signed(disk, request.output / setup->first, setup->second, nullptr).at(0));
  return files;
}

void warn_of_large_files(const std::vector<archive::WrittenFile>& files, Reporter& reporter) {
  for (const auto& file : files) {
    if (file.size >= 2 * kGiB)
      reporter.warn(fmt::format("{} has {}, and GitHub takes no file of 2 GiB", file.name, format_size(file.size)),
                    to_pass("cut it into parts with", {"--split", "1900M"}));
  }
}

}  // namespace

std::vector<CellResult> pack(Disk& disk, const PackRequest& request, const catalog::Catalog& catalog,
                             const fetch::Fetcher& fetcher, Reporter& reporter) {
  if (const auto& base = request.runtime.spec.base; base && is_within(absolute(request.output), real_path(*base))) {
    throw usage_error("the output folder is inside --base, which pack never changes", "name another with -o");
  }
  if (const auto& app = request.runtime.app;
      app && !app->spec.updates.empty() && std::ranges::count(request.cells, "tar.br", &Cell::format) == 0)
    reporter.warn("updates come from a .tar.br and its channel file, and this run writes neither");
  check_signing(request);
  const auto setup = request.variants.empty() ? std::nullopt
                                              : setup_program(request.runtime.app.value(), request.channel,
                                                              !catalog.variants.empty(), reporter);
  Packer packer(disk, request, catalog, fetcher);
  if (request.reuse)
    packer.reuse(archive::open_joined(*request.reuse, "the bundle to reuse"), request.reuse->display(), reporter);
  make_folders(disk, request.output / "logs");
  std::vector<CellResult> results;
  for (const auto& cell : request.cells) {
    // The prefix keeps the log from being taken for a part of its bundle.
    CellResult result{.cell = cell, .log = request.output / "logs" / ("pack-" + cell.name + ".log")};
    CellLog log(reporter);
    log.keep(fmt::format("zludapack {} packs ", program_version()), cell.name);
    try {
      const archive::Hashes replaced = listed_bundle(request.output, cell.name);
      packer.build(result, replaced, log);
      warn_of_large_files(result.files, log);
      const bool has_failed =
          std::ranges::any_of(results, [](const CellResult& each) { return each.error.has_value(); });
      if (&cell == &request.cells.back() && !has_failed && !request.variants.empty())
        std::ranges::copy(publish_entry(disk, request, setup), std::back_inserter(result.files));
      update_checksums(disk, request.output, result.files, replaced, request.key.get());
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      result.error = error;
      log.keep("error: ", error.what());
      log.keep("hint: ", request.in_words(error.fix()));
    }
    for (const auto& file : result.files)
      log.keep("Wrote ", fmt::format("{} ({} bytes, SHA-256 {})", file.name, file.size, file.sha256.hex()));
    if (!try_to_clean_up([&] { write_file(disk, result.log, bytes_of(log.text)); }))
      reporter.warn("cannot write " + result.log.display());
    results.push_back(std::move(result));
  }
  return results;
}

int64_t bundle_mtime() {
  constexpr uint64_t kStartOf1980 = 315'532'800;
  const auto seconds = parse_number(trim(variable("SOURCE_DATE_EPOCH").value_or(std::to_string(kStartOf1980))));
  if (!seconds || *seconds > UINT32_MAX) {
    throw usage_error("SOURCE_DATE_EPOCH is not a number of seconds since 1970", "set it to one, or remove it");
  }
  return static_cast<int64_t>(*seconds);
}

}  // namespace zludapack::pack
