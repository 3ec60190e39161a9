// The commands `list`, `fetch`, `pin` and `licenses`.
#include "bundle/zluda_source.hpp"
#include "cli/command.hpp"
#include "operations/app_packages.hpp"
#include "util/embedded.hpp"

namespace zludapack::cli {
namespace {

class ListCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"list", "Show the ZLUDA builds in the catalogue", {{"Show the builds, with their whole hashes", "-v"}}};
  }

  void declare(Flags& flags) override { manifest_.declare(flags); }

  Reply run(const OutputOptions& output, Reporter& /*reporter*/) const override {
    const catalog::Catalog catalog = manifest_.catalog();
    Reply reply;
    reply.json = {{"builds", Json::array()}, {"pythons", Json::array()}};
    reply.lines.say("{:<16} {:<5} {:<10} {:<14} {}", "Release", "ROCm", "HIP SDK", "SHA-256", "Hash from");
    Strings notes;
    for (const auto& build : catalog.builds) {
      const bool is_default = catalog.default_for(build.rocm) == &build;
      Strings aliases;
      for (const auto& alias : build.aliases) aliases.push_back(alias.to);
      reply.json["builds"].push_back({{"release", build.release},
                                      {"rocm", build.rocm},
                                      {"default", is_default},
                                      {"hip", build.hip},
                                      {"url", public_url(build.url)},
                                      {"sha256", or_null(build.sha256)},
                                      {"size", or_null(build.size)},
                                      {"hash_source", build.hash_source},
                                      {"aliases", aliases},
                                      {"license", build.license},
                                      {"note", build.note}});
      const std::string source =
          output.verbose ? build.hash_source : build.hash_source.substr(0, build.hash_source.find_first_of("/,"));
      reply.lines.push_back(trim(
          fmt::format("{:<16} {:<5} {:<10} {:<14} {}", build.release + (is_default ? " (default)" : ""), build.rocm,
                      join(build.hip, ", "),
                      build.sha256 ? build.sha256->hex().substr(0, output.verbose ? 64 : 12) : "unpinned", source)));
      if (!build.note.empty()) notes.push_back(fmt::format("{}: {}", build.label(), build.note));
      if (!build.sha256)
        notes.push_back(fmt::format("To pin {}: zludapack pin {}", build.label(), shell_word(public_url(build.url))));
    }
    Strings pythons;
    for (const auto& pin : catalog.pythons) {
      reply.json["pythons"].push_back({{"version", pin.version},
                                       {"url", public_url(pin.url)},
                                       {"sha256", pin.sha256},
                                       {"hash_source", pin.hash_source},
                                       {"layout", pin.is_standalone ? "standalone" : "embedded"}});
      pythons.push_back(pin.version + (pin.is_standalone ? " (standalone)" : ""));
    }
    reply.lines.say("");
    reply.lines.insert(reply.lines.end(), notes.begin(), notes.end());
    reply.lines.say("Pythons for runtimes: {}", join(pythons, ", "));
    reply.lines.say(
        "The built-in pins come from third parties, and are unconfirmed until `zludapack pin --check` has passed.");
    return reply;
  }

 private:
  ManifestOption manifest_;
};

std::vector<fetch::Download> downloads_of(const BuildOptions& options, const catalog::Catalog& catalog,
                                          Reporter& reporter) {
  std::vector<const catalog::Build*> builds;
  for (const int rocm : options.rocm) builds.push_back(&catalog.select(options.release, rocm));
  if (builds.empty()) builds = catalog.candidates(options.release);
  if (options.sha256 && builds.size() > 1)
    throw usage_error("--sha256 covers one zip, and this would fetch several", "choose one with --rocm and --release");
  std::vector<fetch::Download> downloads;
  downloads.reserve(builds.size());
  for (const catalog::Build* build : builds) downloads.push_back(download_of(*build, options.sha256, reporter));
  return downloads;
}

/// The download that a file stands for. A mirror has to hold it under that one's name.
fetch::Download identify(const bundle::SourceFile& source, const BuildRequest& request, const catalog::Catalog& catalog,
                         Reporter& reporter) {
  if (const catalog::PythonPin* python = catalog.find_python(source.sha256)) return download_of(*python);
  const catalog::Build* build = bundle::pinned_build(source, request, catalog);
  if (build == nullptr && !request.sha256) {
    throw fetch::unverified(source.name, "matches no pinned hash",
                            "if you trust its publisher, pass it with --from and their SHA-256 with --sha256");
  }
  if (build == nullptr && (request.release || request.rocm)) {
    const int rocm = bundle::load_zluda(source, request, catalog, reporter).build.rocm;
    build = request.release ? catalog.find(*request.release, rocm) : catalog.default_for(rocm);
  }
  if (build != nullptr) return {build->label(), build->url, source.sha256};
  return {url_file_name(request.from.value()), *request.from, source.sha256};
}

/// Puts a zip that is at hand into the cache, as if it had been downloaded.
fetch::Download adopt(const BuildRequest& request, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher,
                      Reporter& reporter) {
  const bundle::SourceFile source = bundle::open_source(request, catalog, fetcher, reporter);
  fetch::Download download = identify(source, request, catalog, reporter);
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
    const catalog::Catalog catalog = manifest_.catalog();
    const fetch::Fetcher fetcher = network_.fetcher(reporter);
    auto downloads = build_.from ? std::vector{adopt(build_.one(), catalog, fetcher, reporter)}
                                 : downloads_of(build_, catalog, reporter);
    for (const auto& python : pythons_) {
      if (names_python_zip(python)) {
        downloads.push_back(adopt({.from = python}, catalog, fetcher, reporter));
        continue;
      }
      for (const auto& version : values_of({python})) downloads.push_back(download_of(catalog.python(version)));
    }
    if (operations::fetch_uv_beside(downloads, catalog, fetcher, reporter))
      downloads.push_back(resolve::download_of_uv(catalog));
    Reply reply;
    for (const auto& download : downloads) {
      const fetch::Fetched file = fetcher.fetch_file(download);
      Path path = file.path;
      if (mirror_) {
        path = *mirror_ / file.sha256.hex() / RelPath(url_file_name(download.url));
        make_folders(real_disk(), path.parent());
        write_file(real_disk(), path, file.bytes);
      }
      reply.json["files"].push_back({{"name", download.label},
                                     {"path", path.display()},
                                     {"size", file.bytes->size()},
                                     {"sha256", file.sha256},
                                     {"trust", fetch::name_of(file.trust)}});
      reply.lines.say("{}: {}", download.label, path.display());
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

Reply check_all(const BuildRequest& request, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher) {
  Reply reply;
  reply.json["builds"] = Json::array();
  for (const auto& build : catalog.builds) {
    if (request.rocm.value_or(build.rocm) != build.rocm ||
        !same_name(request.release.value_or(build.release), build.release))
      continue;
    const auto problem = build.sha256 ? catalog::check_pin(build, fetcher) : std::nullopt;
    const std::string result = !build.sha256                        ? "unpinned"
                               : !problem                           ? "matches"
                               : problem->fault() == Fault::BadData ? "differs"
                                                                    : "unreachable";
    reply.json["builds"].push_back({{"release", build.release}, {"rocm", build.rocm}, {"result", result}});
    reply.lines.say("{}: {}{}", build.label(), result, problem ? fmt::format(" ({})", problem->what()) : "");
    // A changed file is worse news than a network that is down.
    if (problem && (!reply.error || problem->fault() < reply.error->fault())) reply.error = problem;
  }
  if (reply.lines.empty()) throw usage_error("no build matches --release and --rocm", "`zludapack list` shows them");
  return reply;
}

class PinCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"pin",
            "Print manifest entries for a ZLUDA zip or for AMD's wheels, or check the pins",
            {{"Print an entry for a zip that you downloaded", "ZLUDA-windows-rocm6-amd64.zip --release 3.9.6"},
             {"Print the entries for AMD's own PyTorch", "--backend rocm --gfx gfx1032 --python 3.12"},
             {"Check that every pinned build is still the same", "--check"}}};
  }

  void declare(Flags& flags) override {
    flags.text("SOURCE", source_, "The zip's URL or path");
    flags.toggle("--check", checks_, "Download every pinned build, and report any that differs").excludes("SOURCE");
    declare_torch_source(flags, torch_);
    flags.text("--torch VERSION", torch_.torch,
               "The release of torch, for --backend (default: the one that --auto takes)");
    flags.text("--python VERSION", torch_.python, "The Python, for --backend")
        .checked([](const std::string& text) { return is_version(text, 2) || is_version(text, 3); },
                 "a version such as 3.12");
    build_.declare_versions(flags);
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    if (int{checks_} + int{source_.has_value()} + int{torch_.backend.has_value()} != 1)
      throw usage_error("pin takes a zip, --backend or --check", "give one of the three");
    const catalog::Catalog catalog = manifest_.catalog();
    const fetch::Fetcher fetcher = network_.fetcher(reporter);
    if (torch_.backend) return pin_wheels(catalog, fetcher);
    const BuildRequest request = build_.one();
    if (checks_ && network_.mirror)
      reporter.warn("a mirror is set, so this checks the mirror's copies and not the publisher's");
    if (checks_) return check_all(request, catalog, fetcher);
    const catalog::Build build =
        catalog::pin_build(source_.value(), request.release, request.rocm, catalog, fetcher, reporter);
    Reply reply;
    reply.script = "\n" + catalog::manifest_entry(build);
    reply.json = {{"release", build.release},        {"rocm", build.rocm},          {"url", build.url},
                  {"sha256", or_null(build.sha256)}, {"size", or_null(build.size)}, {"aliases", build.alias_set},
                  {"manifest", reply.script}};
    return reply;
  }

 private:
  Reply pin_wheels(const catalog::Catalog& catalog, const fetch::Fetcher& fetcher) const {
    if (!torch_.gfx || !torch_.python)
      throw usage_error("pin --backend takes --gfx and --python", "name the card and the Python");
    Reply reply{.json = {{"wheels", Json::array()}}};
    for (const auto& [name, sha256, size] : operations::pin_torch(torch_, catalog, fetcher)) {
      reply.json["wheels"].push_back({{"name", name}, {"sha256", sha256}, {"size", or_null(size)}});
      reply.script +=
          fmt::format("\n[[wheel]]\nname = {}\nsha256 = \"{}\"\nsize = {}\nhash_source = \"zludapack pin\"\n",
                      dump_json(name), sha256.hex(), size.value());
    }
    reply.json["manifest"] = reply.script;
    return reply;
  }

  InstallRequest torch_;
  MaybeText source_;
  bool checks_ = false;
  BuildOptions build_;
  ManifestOption manifest_;
  NetworkOptions network_;
};

class LicensesCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"licenses", "Print the licences of zludapack and of the libraries in it", {{"Read them", ""}}};
  }

  void declare(Flags& /*flags*/) override {}

  Reply run(const OutputOptions& /*output*/, Reporter& /*reporter*/) const override {
    const std::string text =
        fmt::format("{}\n{}", embedded_files().at("LICENSE"), embedded_files().at("THIRD-PARTY-NOTICES.txt"));
    return {.json = {{"text", text}}, .script = text};
  }
};

}  // namespace

std::unique_ptr<Subcommand> list_command() { return std::make_unique<ListCommand>(); }
std::unique_ptr<Subcommand> fetch_command() { return std::make_unique<FetchCommand>(); }
std::unique_ptr<Subcommand> pin_command() { return std::make_unique<PinCommand>(); }
std::unique_ptr<Subcommand> licenses_command() { return std::make_unique<LicensesCommand>(); }

}  // namespace zludapack::cli
