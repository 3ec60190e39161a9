#include "cli/bundle_report.hpp"
#include "cli/finding_report.hpp"
#include "install/payload.hpp"

namespace zludapack {
namespace {

class UnpackCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"unpack",
            "Extract a bundle, and check every file",
            {{"Extract a bundle into a new folder", R"(win32-x64-rocm6.tar.br C:\zluda)"},
             {"Download an app, and check that its maker signed it",
              R"(https://example.org/paint-win32-x64-rocm6.json C:\paint --key minisign.pub)"}}};
  }

  void declare(Flags& flags) override {
    source_.declare_source(flags, "SOURCE", "The path or URL of a bundle, its first part, or a channel file");
    flags.path("DIR", folder_, "A new or empty folder").called("the folder").required();
    source_.declare(flags);
  }

  Reply run(const OutputOptions& /*output*/, Reporter& reporter) const override {
    const Path folder = absolute(folder_.value());
    const Fetcher fetcher = source_.network.fetcher(reporter);
    if (source_.path().empty()) require_fit_to_unpack_into(folder);
    FetchedBundle bundle = source_.open(fetcher);
    const BundleSummary summary = unpack_bundle(real_disk(), bundle.file, folder, source_.jobs.count(), reporter);
    bundle.give_up(fetcher);
    if (const auto long_path = summary.index ? find_long_module(folder, *summary.index) : std::nullopt)
      warn_of({*long_path}, reporter);
    Reply reply = describe_bundle(summary, "Unpacked and verified in " + folder.display());
    reply.json["folder"] = folder.display();
    if (summary.index && summary.index->app)
      reply.say("Start it with {}.", (folder / (summary.index->app->name + ".cmd")).display());
    return reply;
  }

 private:
  BundleOptions source_;
  std::optional<Path> folder_;
};

}  // namespace

std::unique_ptr<Subcommand> unpack_command() { return std::make_unique<UnpackCommand>(); }

}  // namespace zludapack
