// The commands `unpack` and `verify`.
#include "cli/command.hpp"
#include "pack/checksums.hpp"
#include "python/wheel.hpp"
#include "ship/unpack.hpp"

namespace zludapack::cli {
namespace {

/// The options that `verify` and `unpack` share. Each has its own name for the source.
struct BundleOptions {
  MaybeText source, key;
  std::optional<Digest> sha256;
  operations::VariantRequest variant;
  JobsOption jobs;
  ManifestOption manifest;
  NetworkOptions network;

  void declare_source(Flags& flags, std::string_view name, std::string help) {
    flags.text(name, source, std::move(help)).checked(names_a_path, "a path").called("the file").required();
  }

  void declare(Flags& flags) {
    flags.text("--key KEY|FILE", key, "The public key of minisign's that must have signed it");
    declare_sha256(flags, sha256, "Its own hash; needed if zludapack did not make it");
    flags.text("--variant NAME", variant.name, "Take this one from a list of variants, whatever this PC's card")
        .checked(catalog::is_short_name, "a name in small letters, such as cpu");
    declare_gfx(flags, variant.gfx);
    jobs.declare(flags);
    manifest.declare(flags);
    network.declare(flags);
  }

  /// Empty for a URL.
  Path path() const {
    return is_url(trim(source.value())) ? url_local_path(trim(*source)).value_or(Path()) : typed_path(*source);
  }

  ship::FetchedBundle open(const fetch::Fetcher& fetcher) const {
    const std::string url = ship::url_of_typed(source.value());
    if (const auto channel = open_channel(fetcher)) return ship::fetch_parts(channel->downloads(), fetcher);
    if (!key && !path().empty()) return {open_file_alone()};
    return ship::fetch_bundle(url, voucher(), fetcher);
  }

  ship::Voucher voucher() const {
    return {key ? fetch::PublicKeys{fetch::load_public_key(*key)} : fetch::PublicKeys(), sha256};
  }

  /// Nothing unless the source is a channel file, or a list of those.
  std::optional<ship::OpenChannel> open_channel(const fetch::Fetcher& fetcher) const {
    const std::string url = ship::url_of_typed(source.value());
    std::optional<ship::OpenChannel> open;
    if (ship::names_channel(url)) {
      ship::require_voucher(url, voucher());
      open = ship::open_channel(url, voucher(), fetcher, [&](const ship::Release& release) {
        return operations::choose_variant(release, variant, manifest.catalog(), fetcher);
      });
    }
    if (is_variant_named() && (!open || open->channel.variant != variant.name))
      throw usage_error("--variant chooses from a list of variants, and this is none",
                        "name a file such as paint-win32-x64.json");
    return open;
  }

  bool is_variant_named() const { return variant.name && variant.name != kAuto; }

  /// A pin vouches for a zip as `--sha256` does.
  bundle::BundleFile open_file_alone() const {
    bundle::BundleFile bundle = bundle::open_bundle(path(), sha256);
    // Nothing else can have a pin, and a runtime takes long to hash.
    if (bundle.bytes->read(0, 2) != "PK" || bundle.bytes->size() > fetch::Download().limit) return bundle;
    bundle.is_pinned = [this](const Digest& digest) {
      const catalog::Catalog catalog = manifest.catalog();
      return catalog.find(digest) != nullptr || catalog.find_python(digest) != nullptr;
    };
    return bundle;
  }
};

/// What `verify` and `unpack` both say of a bundle. `done` is "Verified" or the like.
Reply describe_bundle(const bundle::BundleSummary& summary, const std::string& done) {
  const auto& index = summary.index;
  const std::string kind = !index ? "archive" : index->is_runtime ? "runtime" : "overlay";
  const auto build = index ? index->build : std::nullopt;
  Reply reply;
  reply.json = {{"kind", kind},
                {"files", summary.files},
                {"size", summary.size},
                {"release", build ? Json(build->release) : Json()},
                {"rocm", build ? Json(build->rocm) : Json()}};
  const bool has_app = index && index->app;
  if (has_app) reply.json.update({{"app", app_json(*index->app)}, {"variant", index->app->variant.name}});
  reply.lines.say("{}: {}{}{}, {}, {}", done, has_app ? index->app->label() + " on a " : "", kind,
                  build     ? " of " + build->label()
                  : has_app ? " for " + index->app->variant.name
                            : "",
                  count_of(summary.files, "file"), format_size(summary.size));
  return reply;
}

class UnpackCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"unpack",
            "Extract a bundle, and check every file",
            {{"Extract a bundle into a new folder", R"(win32-x64-rocm6.tar.br C:\zluda)"},
             {"Download an app, and check that its maker signed it",
              R"(https://example.org/paint-win32-x64.json C:\paint --key minisign.pub)"}}};
  }

  void declare(Flags& flags) override {
    source_.declare_source(flags, "SOURCE",
                           "The path or URL of a bundle, its first part, a channel file or a list of variants");
    flags.path("DIR", folder_, "A new or empty folder").called("the folder").required();
    source_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const Path folder = absolute(folder_.value());
    const fetch::Fetcher fetcher = source_.network.fetcher(reporter);
    if (source_.path().empty()) ship::require_fit_to_unpack_into(folder);
    bundle::BundleSummary summary;
    if (const auto channel = source_.open_channel(fetcher)) {
      summary = operations::unpack_app(*channel, folder, source_.is_variant_named(), source_.jobs.count(), fetcher);
    } else {
      ship::FetchedBundle bundle = source_.open(fetcher);
      summary = ship::unpack_bundle(real_disk(), bundle.file, folder, source_.jobs.count(), reporter);
      bundle.give_up(fetcher);
    }
    if (const auto long_path = summary.index ? observe::find_long_module(folder, *summary.index) : std::nullopt)
      report::warn_of({assess::path_too_long(*long_path)}, reporter);
    Reply reply = describe_bundle(summary, "Unpacked and verified in " + folder.display());
    reply.json["folder"] = folder.display();
    if (summary.index && summary.index->app)
      reply.lines.say("Start it with {}.", (folder / (summary.index->app->name + ".cmd")).display());
    return reply;
  }

 private:
  BundleOptions source_;
  std::optional<Path> folder_;
};

void say_inputs(Reply& reply, const bundle::BundleIndex& index, bool is_verbose) {
  std::vector<bundle::BundleInput> inputs;
  if (const auto& build = index.build) inputs.push_back({build->label(), build->url, build->sha256, build->license});
  reply.json["inputs"] = Json::array();
  inputs.insert(inputs.end(), index.inputs.begin(), index.inputs.end());
  for (const auto& input : inputs) {
    reply.json["inputs"].push_back(
        {{"name", input.name}, {"sha256", or_null(input.sha256)}, {"license", input.license}});
    if (is_verbose)
      reply.lines.say("  {}: {}", input.name, input.license.empty() ? "no licence is given" : input.license);
  }
}

class VerifyCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"verify",
            "Check a bundle, an unpacked runtime, or the files in a SHA256SUMS",
            {{"Check every file in a bundle, and list what went into it", "win32-x64-rocm6.tar.br -v"},
             {"Check every file of an unpacked app", R"(C:\paint)"},
             {"Check your downloads against their published hashes", "SHA256SUMS"}}};
  }

  void declare(Flags& flags) override {
    source_.declare_source(flags, "FILE",
                           "A bundle, its first part, a channel file, a wheel, a SHA256SUMS, or a folder");
    source_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    const Path path = source_.path();
    const fetch::Fetcher fetcher = source_.network.fetcher(reporter);
    if (!path.empty() && is_folder(path)) return verify_tree(absolute(path), output);
    if (!path.empty() && !ship::names_channel(file_url(absolute(path))) && pack::is_checksum_list(path))
      return verify_list(path, fetcher, reporter);
    const bundle::BundleFile bundle = source_.open(fetcher).file;
    if (python::WheelName::parse(path.name())) {
      const FileSet files = python::open_wheel(bundle.bytes, bundle.name);
      python::check_wheel(files, bundle.name);
      Reply reply{.json = {{"kind", "wheel"}, {"files", files.size()}}};
      reply.lines.say("Verified {}: wheel, {}", bundle.name, count_of(files.size(), "file"));
      return reply;
    }
    const bundle::BundleSummary summary = bundle::verify_bundle(bundle, source_.jobs.count(), reporter);
    Reply reply = describe_bundle(summary, "Verified " + bundle.name);
    if (summary.index) say_inputs(reply, *summary.index, output.verbose);
    return reply;
  }

 private:
  Reply verify_list(const Path& path, const fetch::Fetcher& fetcher, Reporter& reporter) const {
    if (source_.sha256) fetch::require_hash(open_file(path), *source_.sha256, path.display());
    if (source_.key) ship::read_signed(file_url(absolute(path)), source_.voucher().keys, fetcher);
    const auto checksums = pack::verify_checksums(path, reporter);
    Reply reply{.json = {{"kind", "checksums"}, {"files", checksums.size()}}};
    for (const auto& checksum : checksums) reply.lines.say("{}: OK", checksum.file.display());
    return reply;
  }

  Reply verify_tree(const Path& root, const OutputOptions& output) const {
    if (source_.key || source_.sha256)
      throw usage_error("--key and --sha256 are for a file, and this is a folder", "leave them out");
    const auto index = observe::read_runtime_index(root, components::load_state(root));
    if (!index && ship::is_half_unpacked(root)) {
      throw Error(Fault::Usage, "not-found", root.display() + " is only partly unpacked",
                  to_run({"zludapack", "unpack", "BUNDLE", root.display()}, "finish it with"));
    }
    if (!index) {
      throw Error(
          Fault::Usage, "not-found", root.display() + " is a folder, and not an unpacked runtime",
          Fix("name a bundle").or_else(to_run({"zludapack", "status", root.display()}, "check an install with")));
    }
    const python::Environment env = python::open_environment(root);
    assess::Problems findings = assess::problems_of_files(
        operations::examine(env, catalog::load_catalog(std::nullopt), observe::Depth::Everything).problems);

    bundle::BundleSummary summary{index, index->files.size()};
    for (const auto& file : index->files) summary.size += file.size;
    Reply reply = describe_bundle(summary, (assess::has_error(findings) ? "Checked " : "Verified ") + root.display());
    say_inputs(reply, *index, output.verbose);
    reply.json["findings"] = findings_json(findings);
    if (const auto first = std::ranges::find(findings, assess::Severity::Error, &assess::Problem::severity);
        first != findings.end()) {
      reply.error = Error(Fault::BadData, first->code, first->message, first->fix);
      findings.erase(first);
    }
    reply.lines.add(report::describe_problems(findings));
    return reply;
  }

  BundleOptions source_;
};

}  // namespace

std::unique_ptr<Subcommand> unpack_command() { return std::make_unique<UnpackCommand>(); }
std::unique_ptr<Subcommand> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace zludapack::cli
