#include "base/url.hpp"
#include "base/work_folder.hpp"
#include "bundle/zluda_source.hpp"
#include "cli/command.hpp"

namespace zludapack {
namespace {

std::vector<Download> downloads_of(const BuildOptions& options, const Catalog& catalog, Reporter& reporter) {
  std::vector<const Build*> builds;
  for (const int rocm : options.rocm) builds.push_back(&catalog.select(options.release, rocm));
  if (builds.empty()) builds = catalog.candidates(options.release);
  if (options.sha256 && builds.size() > 1)
    throw usage_error("--sha256 covers one zip, and this would fetch several", "choose one with --rocm and --release");
  std::vector<Download> downloads;
  downloads.reserve(builds.size());
  for (const Build* build : builds) downloads.push_back(download_of(*build, options.sha256, reporter));
  return downloads;
}

/// The download that a file stands for. A mirror has to hold it under that one's name.
Download identify(const SourceFile& source, const BuildRequest& request, const Catalog& catalog, Reporter& reporter) {
  if (const PythonPin* python = catalog.find_python(source.sha256)) return download_of(*python);
  const Build* build = pinned_build(source, request, catalog);
  if (build == nullptr && !request.sha256) {
    throw unverified(source.name, "matches no pinned hash",
                     "if you trust its publisher, pass it with --from and their SHA-256 with --sha256");
  }
  if (build == nullptr && (request.release || request.rocm)) {
    const int rocm = load_zluda(source, request, catalog, reporter).build.rocm;
    build = request.release ? catalog.find(*request.release, rocm) : catalog.default_for(rocm);
  }
  if (build != nullptr) return {build->label(), build->url, source.sha256};
  return {url_file_name(request.from.value()), *request.from, source.sha256};
}

/// Puts a zip that is at hand into the cache, as if it had been downloaded.
Download adopt(const BuildRequest& request, const Catalog& catalog, const Fetcher& fetcher, Reporter& reporter) {
  const SourceFile source = open_source(request, catalog, fetcher, reporter);
  Download download = identify(source, request, catalog, reporter);
  fetcher.cache().store(real_disk(), source.sha256, source.bytes);
  return download;
}

class FetchCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"fetch",
            "Download ZLUDA into the cache, for use offline",
            {{"Download the default build for HIP SDK 6", "--rocm 6"},
             {"Write a mirror for machines with no network", "-o mirror"}}};
  }

  void declare(Flags& flags) override {
    build_.declare(flags);
    flags.texts("--python V", pythons_, "Also download these Pythons");
    flags.path("-o,--output DIR", mirror_, "Also write a folder that --mirror can use");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const Catalog catalog = manifest_.catalog();
    const Fetcher fetcher = network_.fetcher(reporter);
    auto downloads = build_.from ? std::vector{adopt(build_.one(), catalog, fetcher, reporter)}
                                 : downloads_of(build_, catalog, reporter);
    for (const auto& python : pythons_) {
      if (names_python_zip(python)) {
        downloads.push_back(adopt({.from = python}, catalog, fetcher, reporter));
        continue;
      }
      for (const auto& version : values_of({python})) downloads.push_back(download_of(catalog.python(version)));
    }
    Reply reply;
    for (const auto& download : downloads) {
      const Fetched file = fetcher.fetch_file(download);
      Path path = file.path;
      if (mirror_) {
        path = *mirror_ / file.sha256.hex() / RelPath(url_file_name(download.url));
        make_folders(real_disk(), path.parent());
        publish_file(real_disk(), path, file.bytes);
      }
      reply.json["files"].push_back({{"name", download.label},
                                     {"path", path.display()},
                                     {"size", file.bytes->size()},
                                     {"sha256", file.sha256},
                                     {"trust", name_of(file.trust)}});
      reply.say("{}: {}", download.label, path.display());
    }
    return reply;
  }

 private:
  BuildOptions build_;
  Strings pythons_;
  std::optional<Path> mirror_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

}  // namespace

std::unique_ptr<Subcommand> fetch_command() { return std::make_unique<FetchCommand>(); }

}  // namespace zludapack
