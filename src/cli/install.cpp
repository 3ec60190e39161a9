#include "catalog/adapt.hpp"
#include "cli/finishing_options.hpp"
#include "cli/install_outcome.hpp"
#include "install/python_choice.hpp"

namespace zludapack {
namespace {

class InstallCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"install",
            "Set up ZLUDA in a Python environment that has torch",
            {{"See all that an app needs, with the size of each download",
              R"(C:\ComfyUI --auto --accept-amd-terms --dry-run)"},
             {"Do all of that", R"(C:\ComfyUI --auto --accept-amd-terms)"},
             {"Add only ZLUDA, where torch and the HIP SDK fit already", R"(C:\ComfyUI)"}}};
  }

  void declare(Flags& flags) override {
    target_.declare(flags);
    finishing_.declare(flags);
    build_.declare(flags);
    flags.choice("--mode", mode_, {"replace", "preload"},
                 "Replace torch's DLLs (default), or leave them and load ZLUDA's first");
    flags.toggle("--hook", hook_, "Prepare ZLUDA whenever torch is imported (default)");
    flags.toggle("--no-hook", no_hook_, "Leave that to a launcher of your own").excludes("--hook");
    flags.text("--adapt GROUPS", request_.adapt, "Change what the hook adapts in torch, as in --adapt=+topk,-fft")
        .checked(is_adapt_choice,
                 "all, none, default, or groups with + or - before them: " + join(adapt_groups(), ", "));
    flags.path("--hip-path DIR", request_.hip_path, "Use this HIP SDK").excludes("--sdk");
    flags.number("--gpu N", request_.gpu, 0, 63, "Use this GPU, as `zludapack detect` numbers them");
    flags.path("--rocblas auto|PACK", request_.rocblas,
               "Add rocBLAS kernels: the catalogue's for your card, or a .7z, a .zip or a folder");
    flags.toggle("--no-rocblas", request_.no_rocblas, "Remove the kernel pack").excludes("--rocblas");
    flags.toggle("--upgrade", request_.upgrade, "Choose the release, the SDK and the GPU afresh");
    flags.toggle("--ignore-compatibility", request_.ignore_compatibility, "Install a build that does not fit the SDK");
    manifest_.declare(flags);
    network_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& reporter) const override {
    const InstallRequest request = whole_request();
    const Catalog catalog = manifest_.catalog();
    const Fetcher fetcher = network_.fetcher(reporter, target_.dry_run);
    Workspace workspace(real_disk(), choose_environment(target_.environment.path, request, catalog),
                        {target_.dry_run, target_.force}, reporter);
    const auto tell_of_other_ways = [&](const Resolution& resolution) {
      for (const auto& finding : resolution.problems()) {
        if (finding.severity == Severity::Info) reporter.note(finding.message + "; " + in_words(finding.remedy));
        if (finding.code == "uv-run" || finding.code == "git-missing") warn_of({finding}, reporter);
      }
    };
    const InstallResult result = install(workspace, request, catalog, fetcher, tell_of_other_ways);
    return describe_install(result, workspace, catalog, output, "rollback").reply;
  }

 private:
  InstallRequest whole_request() const {
    InstallRequest request = request_;
    request.build = build_.one();
    // They may be repeated in advice, which can be run from anywhere.
    if (request.hip_path) request.hip_path = absolute(*request.hip_path);
    request.rocblas_auto = request.rocblas && same_name(request.rocblas->str(), kAuto) && !exists(*request.rocblas);
    if (request.rocblas_auto) request.rocblas.reset();
    if (request.rocblas) request.rocblas = absolute(*request.rocblas);
    if (mode_) request.mode = *mode_ == "preload" ? Mode::Preload : Mode::Replace;
    if (hook_ || no_hook_) request.hook = hook_;
    return finishing_.added_to(request);
  }

  WorkspaceOptions target_;
  FinishingOptions finishing_;
  BuildOptions build_;
  ManifestOption manifest_;
  NetworkOptions network_;
  MaybeText mode_;
  bool hook_ = false;
  bool no_hook_ = false;
  InstallRequest request_;  ///< the parts that flags fill directly
};

}  // namespace

std::unique_ptr<Subcommand> install_command() { return std::make_unique<InstallCommand>(); }

}  // namespace zludapack
