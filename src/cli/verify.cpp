#include "catalog/manifest.hpp"
#include "cli/bundle_report.hpp"
#include "cli/finding_report.hpp"
#include "install/payload.hpp"
#include "install/status.hpp"
#include "pack/checksums.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

void say_inputs(Reply& reply, const BundleIndex& index, bool is_verbose) {
  const Build& build = index.build;
  std::vector<BundleInput> inputs{{build.label(), build.url, build.sha256, build.license}};
  inputs.insert(inputs.end(), index.inputs.begin(), index.inputs.end());
  for (const auto& input : inputs) {
    reply.json["inputs"].push_back(
        {{"name", input.name}, {"sha256", or_null(input.sha256)}, {"license", input.license}});
    if (is_verbose) reply.say("  {}: {}", input.name, input.license.empty() ? "no licence is given" : input.license);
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
    const Fetcher fetcher = source_.network.fetcher(reporter);
    if (!path.empty() && is_folder(path)) return verify_tree(absolute(path), output);
    if (!path.empty() && !names_channel(file_url(path)) && is_checksum_list(path))
      return verify_list(path, fetcher, reporter);
    const BundleFile bundle = source_.open(fetcher).file;
    if (WheelName::parse(path.name())) {
      const FileSet files = open_wheel(bundle.bytes, bundle.name);
      check_wheel(files, bundle.name);
      Reply reply{.json = {{"kind", "wheel"}, {"files", files.size()}}};
      reply.say("Verified {}: wheel, {}", bundle.name, count_of(files.size(), "file"));
      return reply;
    }
    const BundleSummary summary = verify_bundle(bundle, source_.jobs.count(), reporter);
    Reply reply = describe_bundle(summary, "Verified " + bundle.name);
    if (summary.index) say_inputs(reply, *summary.index, output.verbose);
    return reply;
  }

 private:
  Reply verify_list(const Path& path, const Fetcher& fetcher, Reporter& reporter) const {
    if (source_.sha256) require_hash(open_file(path), *source_.sha256, path.display());
    if (source_.key) read_signed(file_url(path), load_public_key(*source_.key), fetcher);
    const auto checksums = verify_checksums(path, reporter);
    Reply reply{.json = {{"kind", "checksums"}, {"files", checksums.size()}}};
    for (const auto& checksum : checksums) reply.say("{}: OK", checksum.file.display());
    return reply;
  }

  Reply verify_tree(const Path& root, const OutputOptions& output) const {
    if (source_.key || source_.sha256)
      throw usage_error("--key and --sha256 are for a file, and this is a folder", "leave them out");
    const auto index = read_runtime_index(root, load_state(root));
    if (!index && is_half_unpacked(root)) {
      throw Error(Fault::Usage, "not-found", root.display() + " is only partly unpacked",
                  to_run({"zludapack", "unpack", "BUNDLE", root.display()}, "finish it with"));
    }
    if (!index) {
      throw Error(
          Fault::Usage, "not-found", root.display() + " is a folder, and not an unpacked runtime",
          Remedy("name a bundle").or_else(to_run({"zludapack", "status", root.display()}, "check an install with")));
    }
    const Environment env = open_environment(root);
    Findings findings = read_status(env, Depth::Everything, load_catalog(std::nullopt)).findings;

    BundleSummary summary{index, index->files.size()};
    for (const auto& file : index->files) summary.size += file.size;
    Reply reply = describe_bundle(summary, (has_error(findings) ? "Checked " : "Verified ") + root.display());
    say_inputs(reply, *index, output.verbose);
    reply.json["findings"] = findings_json(findings);
    if (const auto first = std::ranges::find(findings, Severity::Error, &Finding::severity); first != findings.end()) {
      reply.error = Error(Fault::BadData, first->code, first->message, first->remedy);
      findings.erase(first);
    }
    say_findings(reply, findings);
    return reply;
  }

  BundleOptions source_;
};

}  // namespace

std::unique_ptr<Subcommand> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace zludapack
