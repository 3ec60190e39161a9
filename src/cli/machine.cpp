// The commands `detect` and `env`.
#include "cli/command.hpp"

namespace zludapack::cli {
namespace {

/// Says what every GPU has, and returns that as JSON for the caller to add to.
Json describe_gpu(Reply& reply, const hip::Gpu& gpu, const hip::GpuFacts& facts, const std::string& more) {
  reply.lines.say("  GPU {}: {}, {}, {}; {}", gpu.index, gpu.label(), facts.family(gpu.gfx),
                  gpu.integrated ? "integrated" : "discrete", more);
  return {{"index", gpu.index},
          {"name", gpu.name},
          {"gfx", gpu.gfx},
          {"family", facts.family(gpu.gfx)},
          {"integrated", gpu.integrated}};
}

Json describe_place(Reply& reply, std::string_view kind, const Path& path, const Version& version,
                    const std::string& found_by, const hip::GpuList& seen) {
  reply.lines.say("{} {} in {} (found through {})", kind, version.str(), path.display(), found_by);
  if (seen.gpus.empty())
    reply.lines.say("  {}", seen.unknown_because ? "GPUs not known: " + *seen.unknown_because : "sees no GPU");
  return {{"path", path.display()},
          {"version", version.str()},
          {"found_by", found_by},
          {"gpus", Json::array()},
          {"gpus_unknown", or_null(seen.unknown_because)}};
}

Json describe_sdk(Reply& reply, const observe::SdkView& view, const hip::GpuFacts& facts) {
  Json json = describe_place(reply, "HIP SDK", view.sdk.path, view.sdk.version, view.sdk.found_by, view.seen);
  for (const auto& gpu : view.seen.gpus) {
    const bool served = hip::has_kernels(view.kernels, gpu.gfx);
    json["gpus"].push_back(
        describe_gpu(reply, gpu, facts, served ? "rocBLAS has kernels for it" : "rocBLAS has no kernels for it"));
    json["gpus"].back().update({{"pci_bus", gpu.pci_bus}, {"rocblas_kernels", served}});
  }
  return json;
}

Json describe_rocm(Reply& reply, const hip::Rocm& rocm, const hip::GpuFacts& facts) {
  Json json =
      describe_place(reply, rocm.in_wsl ? "ROCm for WSL" : "ROCm", rocm.path, rocm.version, rocm.found_by, rocm.agents);
  json["wsl"] = rocm.in_wsl;
  for (const auto& gpu : rocm.agents.gpus) {
    const auto version = facts.hsa_override(gpu.gfx);
    const bool supported = rocm.supports_hipblaslt(gpu.gfx);
    const std::string more =
        fmt::format("{}hipBLASLt {} it", version ? "HSA_OVERRIDE_GFX_VERSION=" + *version + "; " : "",
                    supported ? "supports" : "does not support");
    json["gpus"].push_back(describe_gpu(reply, gpu, facts, more));
    json["gpus"].back().update({{"hsa_override_gfx_version", or_null(version)}, {"hipblaslt", supported}});
  }
  return json;
}

Json describe_driver(Reply& reply) {
  Strings runtimes;
  for (int major = 5; major < 16; ++major) {
    if (hip::driver_runtime(major)) runtimes.push_back(hip::runtime_name(major));
  }
  const Strings versions = hip::amd_driver_versions();
  reply.lines.say("AMD display driver: {}; HIP runtime: {}", versions.empty() ? "not found" : join_some(versions),
                  runtimes.empty() ? "none" : join_some(runtimes));
  return {{"versions", versions}, {"runtimes", runtimes}};
}

Json describe_card(Reply& reply, const hip::Card& card) {
  const auto& model = card.model;
  reply.lines.say("Card: {}{}", card.is_amd() ? card.label() : card.name,
                  model ? "; served by HIP SDK " + join(model->hip, ", ") : "");
  return {{"name", card.name},
          {"pci_id", card.vendor_id + ":" + card.device_id},
          {"gfx", model ? Json(model->gfx) : Json()},
          {"hip", model ? model->hip : Strings()}};
}

class DetectCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"detect",
            "Show this machine's HIP SDKs, driver and GPUs",
            {{"List the GPUs, with the numbers that --gpu takes", ""}}};
  }

  void declare(Flags& flags) override { manifest_.declare(flags); }

  Reply run(const OutputOptions& /*output*/, Reporter& /*reporter*/) const override {
    const catalog::Catalog catalog = manifest_.catalog();
    const hip::GpuFacts& facts = catalog.gpus;
    const observe::Machine machine = observe::observe_machine(hip::find_sdks(), catalog);
    Reply reply;
    reply.json = {{"sdks", Json::array()}, {"driver", nullptr}, {"rocm", nullptr}, {"cards", Json::array()}};
    for (const auto& view : machine.sdks) reply.json["sdks"].push_back(describe_sdk(reply, view, facts));
    for (const auto& sdk : machine.incomplete_sdks)
      reply.lines.say("HIP SDK {} cannot be used: {}", sdk.version.str(),
                      report::in_words(assess::complete_sdk(sdk, machine, Path("APP"))));
    if (const auto rocm = hip::find_rocm(facts)) reply.json["rocm"] = describe_rocm(reply, *rocm, facts);
    if (reply.lines.empty())
      reply.lines.say("No {} was found.", windows_system_folder() ? "HIP SDK" : "ROCm or HIP SDK");
    for (const auto& card : machine.cards) reply.json["cards"].push_back(describe_card(reply, card));
    if (windows_system_folder()) reply.json["driver"] = describe_driver(reply);
    return reply;
  }

 private:
  ManifestOption manifest_;
};

struct Toolkit {
  Path path;
  Version version;
  hip::GpuList seen;
};

/// Linux's ROCm, or else the newest HIP SDK that sees a GPU.
Toolkit find_toolkit(std::optional<int> major, const std::optional<Path>& hip_path, const hip::GpuFacts& facts) {
  std::vector<Toolkit> found;
  if (const auto rocm = hip_path ? std::nullopt : hip::find_rocm(facts, major))
    found.push_back({rocm->path, rocm->version, rocm->agents});
  for (const auto& sdk : hip_path ? std::vector{observe::require_sdk(*hip_path)} : hip::find_sdks())
    found.push_back({sdk.path, sdk.version, hip::list_gpus(sdk, facts)});
  std::erase_if(found, [&](const Toolkit& toolkit) { return major && toolkit.version[0] != *major; });
  if (found.empty()) {
    throw Error(Fault::Unsuitable, "hip-sdk-missing",
                fmt::format("no ROCm or HIP SDK{} was found", major ? fmt::format(" {}", *major) : ""),
                "install one, or name its folder with ROCM_PATH on Linux or --hip-path on Windows");
  }
  return std::ranges::max(found, {}, [](const Toolkit& toolkit) { return !toolkit.seen.gpus.empty(); });
}

class EnvCommand final : public Subcommand {
 public:
  Help help() const override {
    return {"env",
            "Print the variables that builds of ROCm extensions read",
            {{"Print them for this machine's GPUs", ""},
             {"Print them on a build server that has no GPU", "--shell github --all-targets"}}};
  }

  void declare(Flags& flags) override {
    flags.choice("--shell", shell_, {"bash", "powershell", "cmd", "github"},
                 "Whose syntax to use (default: powershell on Windows, else bash)");
    flags.toggle("--all-targets", all_targets_, "List the usual GPU targets, and not this machine's");
    build_.declare_rocm(flags, "Use an SDK of this major version");
    flags.path("--hip-path DIR", hip_path_, "Use this HIP SDK");
    manifest_.declare(flags);
  }

  Reply run(const OutputOptions& output, Reporter& /*reporter*/) const override {
    const std::string shell = shell_.value_or(std::string(default_shell()));
    const hip::GpuFacts facts = manifest_.catalog().gpus;
    const Toolkit toolkit = find_toolkit(build_.one().rocm, hip_path_, facts);
    Strings targets;
    for (const auto& gpu : toolkit.seen.gpus) {
      if (!contains(targets, gpu.gfx)) targets.push_back(gpu.gfx);
    }
    if (all_targets_) targets = facts.targets_for(toolkit.version);
    if (targets.empty()) {
      throw Error(Fault::Unsuitable, "gpu-missing",
                  "there is no GPU to build for: " + toolkit.seen.unknown_because.value_or("none was found"),
                  "pass --all-targets to build for the usual ones");
    }
    const hip::Variables variables = hip::build_variables(toolkit.path, toolkit.version, targets);
    Reply reply;
    for (const auto& [name, value] : variables) reply.json["variables"][name] = value;
    if (!output.json) reply.script = hip::variables_script(variables, shell);
    return reply;
  }

 private:
  MaybeText shell_;
  bool all_targets_ = false;
  BuildOptions build_;
  std::optional<Path> hip_path_;
  ManifestOption manifest_;
};

}  // namespace

std::unique_ptr<Subcommand> detect_command() { return std::make_unique<DetectCommand>(); }
std::unique_ptr<Subcommand> env_command() { return std::make_unique<EnvCommand>(); }

}  // namespace zludapack::cli
