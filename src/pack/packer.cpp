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
    require_same_signer(request.output / bundle::channel_name(app->spec.name, cell.rocm), request.key.get());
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

  std::vector<archive::WrittenFile> build(const Cell& cell, const archive::Hashes& replaced, Reporter& log) {
    const fetch::Fetcher fetcher = fetcher_.reporting_to(log);
    const auto wanted = cell.release.empty() ? std::nullopt : std::optional(cell.release);
    const catalog::Build& zluda = request_.release ? request_.release->build : catalog_.select(wanted, cell.rocm);
    if (!cell.python.empty()) require_fitting_wheels(request_.runtime.spec, cell.python, zluda);
    // In a runtime ZLUDA comes last, and would take up memory all the while.
    const size_t in_memory = cell.python.empty() ? Spool::kUsualMemory : 0;
    const catalog::ZludaFiles release =
        request_.release ? *request_.release : catalog::fetch_zluda(zluda, request_.sha256, fetcher, log, in_memory);
    bundle::BundleSettings settings = request_.settings;
    settings.format = cell.format;
    if (cell.format == "whl") {
      const auto files = wheel_contents(release, stamped({}), catalog_);
      archive::PartWriter out(disk_, request_.output / cell.name, std::nullopt);
      bundle::write_zip(out, files, settings);
      return out.commit(replaced);
    }
    if (!cell.python.empty())
      return write_runtime(cell, runtime_for(cell, release, fetcher, log), settings, replaced, log);
    bundle::BundleContents contents = overlay_contents(release, catalog_);
    contents.index = stamped(std::move(contents.index));
    archive::PartWriter out(disk_, request_.output / cell.name, request_.part_size);
    bundle::write_bundle(out, std::move(contents), settings, nullptr, progress_of(cell, log));
    return out.commit(replaced);
  }

  /// Its chunks serve the next runtime. They are only a cache, so a bundle that has none is no reason to stop.
  void reuse(const Path& bundle, Reporter& reporter, bundle::WrittenRuns runs = {}) {
    const Bytes bytes = archive::open_joined(bundle, "the bundle to reuse");
    try_to([&] {
      earlier_ = std::make_unique<bundle::EarlierBundle>(
          bundle::EarlierBundle{archive::EarlierChunks(bytes), std::move(runs)});
    });
    if (!earlier_ || earlier_->chunks.empty())
      reporter.warn(bundle.display() + " has no chunks to reuse: it is damaged, or no .tar.br with an index");
  }

 private:
  static std::function<void(uint64_t, uint64_t)> progress_of(const Cell& cell, Reporter& log) {
    return [&cell, &log](uint64_t done, uint64_t total) { log.progress({Phase::Pack, cell.name, done, total}); };
  }

  bundle::BundleContents runtime_for(const Cell& cell, const catalog::ZludaFiles& release,
                                     const fetch::Fetcher& fetcher, Reporter& log) {
    RuntimeBase base = base_for(cell, fetcher, log);
    if (request_.runtime.spec.slim) slim_down(base.files, catalog_.slim, release.build.launch, log);
    bundle::BundleContents contents = runtime_contents(std::move(base), release, catalog_, log);
    contents.index = stamped(std::move(contents.index));
    contents.index.python = cell.python;
    if (const auto& app = request_.runtime.app)
      contents.index.app = {app->spec.name, app->spec.version, app->spec.updates};
    return contents;
  }

  std::vector<archive::WrittenFile> write_runtime(const Cell& cell, bundle::BundleContents contents,
                                                  const bundle::BundleSettings& settings,
                                                  const archive::Hashes& replaced, Reporter& log) {
    archive::PartWriter out(disk_, request_.output / cell.name, request_.part_size);
    const auto app = contents.index.app;
    bundle::WrittenBundle bundle =
        bundle::write_bundle(out, std::move(contents), settings, earlier_.get(), progress_of(cell, log));
    if (cell.format != "tar.br") return out.commit(replaced);
    if (earlier_ && request_.reuse) {
      log.note(fmt::format("Reused {} of the {} in {}", format_size(bundle.reused),
                           format_size(bundle.map.index_offset + bundle.map.index_size), cell.name));
    }
    // The new bundle may take the place of the earlier one, which Windows allows only once that is closed.
    earlier_.reset();
    std::vector<archive::WrittenFile> files = out.commit(replaced);
    if (cell.name != request_.cells.back().name) reuse(request_.output / files[0].name, log, std::move(bundle.runs));
    if (app) {
      const std::string channel = bundle::format_channel({app->name, app->version, cell.rocm, files, bundle.map});
      const Path path = request_.output / bundle::channel_name(app->name, cell.rocm);
      std::ranges::copy(publish_signed(disk_, path, channel, request_.key.get()), std::back_inserter(files));
    }
    return files;
  }

  bundle::BundleIndex stamped(bundle::BundleIndex index) const {
    index.made_by = program_version();
    index.repository = request_.repository;
    index.commit = request_.commit;
    return index;
  }

  const RuntimeBase& base_for(const Cell& cell, const fetch::Fetcher& fetcher, Reporter& log) {
    if (python_ != cell.python) {
      python_.clear();
      base_ = {};
      if (earlier_) earlier_->runs = {};
      base_ = load_runtime_base(request_.runtime, cell.python, catalog_, fetcher, log);
      python_ = cell.python;
    }
    return base_;
  }

  Disk& disk_;
  const PackRequest& request_;
  const catalog::Catalog& catalog_;
  const fetch::Fetcher& fetcher_;
  std::string python_;
  RuntimeBase base_;
  std::unique_ptr<bundle::EarlierBundle> earlier_;
};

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
  Packer packer(disk, request, catalog, fetcher);
  if (request.reuse) packer.reuse(*request.reuse, reporter);
  make_folders(disk, request.output / "logs");
  std::vector<CellResult> results;
  for (const auto& cell : request.cells) {
    // The prefix keeps the log from being taken for a part of its bundle.
    CellResult result{.cell = cell, .log = request.output / "logs" / ("pack-" + cell.name + ".log")};
    CellLog log(reporter);
    log.keep(fmt::format("zludapack {} packs ", program_version()), cell.name);
    try {
      const archive::Hashes replaced = listed_bundle(request.output, cell.name);
      result.files = packer.build(cell, replaced, log);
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
