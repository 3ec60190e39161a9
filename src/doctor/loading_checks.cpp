#include "doctor/loading_checks.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "doctor/startup.hpp"
#include "doctor/suppliers.hpp"

namespace zludapack {
namespace {

using Kind = LoadFailure::Kind;

class Explainer {
 public:
  Explainer(const Setup& setup, const Catalog& catalog) : setup_(setup), env_(setup.env), catalog_(catalog) {}

  /// The SDK is the cause of every failure in AMD's DLLs, if it is missing or does not fit.
  std::optional<Finding> sdk_finding() const {
    const Build& build = setup_.build;
    const std::string needs = fmt::format("{} needs HIP SDK {}", build.name(), join(build.wanted_sdks(), " or "));
    if (setup_.sdk_fits() || (!setup_.sdk && !windows_system_folder())) return std::nullopt;
    if (!setup_.sdk)
      return Finding{"hip-sdk-missing", Severity::Error, needs + ", and this PC has none",
                     sdk_advice(build.wanted_sdks())};
    const std::string version = setup_.sdk->sdk.version.str();
    for (const auto& [sdk, seen] : setup_.sdks) {
      if (!build.loads_with(sdk.version)) continue;
      return Finding{"hip-sdk-mismatch", Severity::Error,
                     fmt::format("{}, and this environment is set to use {}", needs, version),
                     env_.command("install", "--hip-path " + shell_word(sdk.path.display()))};
    }
    const Build* other = fitting_build();
    return Finding{"hip-sdk-mismatch", Severity::Error, fmt::format("{}, and this PC has {}", needs, version),
                   sdk_advice(build.wanted_sdks(), other != nullptr ? command_to_install(*other) : "")};
  }

  bool concerns_amd(const LoadFailure& failure) const {
    return is_sdk_library(failure.dll) || is_driver_runtime(failure.dll) || is_in_sdk(failure.file);
  }

  bool concerns_ours(const LoadFailure& failure) const {
    return failure.file.below(setup_.zluda) || has_name(setup_.build.launch.preload, failure.dll) ||
           (is_alias(failure.dll) && setup_.choices.mode == Mode::Replace);
  }

  std::string chain(const LoadFailure& failure) const {
    Strings links;
    for (const auto& importer : failure.importers)
      links.push_back(links.empty() ? setup_.short_name(importer) : importer.name());
    links.push_back(links.empty() ? setup_.short_name(failure.file) : failure.dll);
    std::string remark = failure.kind == Kind::Missing   ? "not found"
                         : failure.kind == Kind::Damaged ? "damaged"
                                                         : "has no " + failure.detail;
    if (failure.kind == Kind::Missing && setup_.sdk && matches_glob("hiprtc????.dll", failure.dll)) {
      const Strings others = list_folder(setup_.sdk->sdk.bin(), "hiprtc????.dll");
      if (!others.empty()) remark += "; the SDK has " + join_some(others);
    }
    return fmt::format("{} ({})", join(links, " -> "), remark);
  }

  Finding explain(const LoadFailure& failure) const {
    Finding finding = failure.kind == Kind::Missing ? explain_missing(failure) : explain_present(failure);
    finding.chain = chain(failure);
    return finding;
  }

 private:
  const Build* fitting_build() const {
    return setup_.origin == Origin::Wheel ? nullptr : best_build_for(catalog_, setup_.sdks);
  }

  std::string command_to_install(const Build& other) const {
    const int rocm = setup_.build.rocm;
    const auto pack_rocm = setup_.choices.rocblas.empty() ? std::nullopt : std::optional(rocm);
    return env_.command("install", flags_to_choose(other, rocm, pack_rocm));
  }

  bool is_stray_in_zluda(const Path& file) const {
    const auto is_that_file = [&](const FileRecord& ours) {
      return same_name((env_.root / ours.path).str(), file.str());
    };
    return setup_.origin == Origin::Install && file.below(setup_.zluda) && is_file(file) &&
           std::ranges::none_of(setup_.installed, is_that_file);
  }

  /// Whether torch asks for what neither it nor the newest ZLUDA has, as 2.4.0 does for libomp140.x86_64.dll.
  bool needs_another_torch(const LoadFailure& failure) const {
    if (failure.importers.empty() || setup_.torch.row_of_dll(failure.importers.back().name()) == nullptr ||
        Version(setup_.torch.build.version) == recommended_torch(env_) || is_alias(failure.importers.back().name()))
      return false;
    if (!concerns_ours(failure)) {
      return failure.kind == Kind::Missing && setup_.torch.row_of_dll(failure.dll) == nullptr &&
             !is_vc_runtime(failure.dll) && !concerns_amd(failure);
    }
    const Build* usual = catalog_.default_for(setup_.build.rocm);
    return failure.kind == Kind::NoExport && usual != nullptr && usual->release == setup_.build.release;
  }

  bool is_alias(const std::string& dll) const {
    return std::ranges::any_of(setup_.build.aliases, [&](const AliasRule& alias) {
      return same_name(alias.to, dll) || same_name(alias.keep_original_as, dll);
    });
  }

  bool is_in_sdk(const Path& file) const { return setup_.sdk && file.below(setup_.sdk->sdk.path); }

  Finding explain_missing(const LoadFailure& failure) const {
    if (env_.from_microsoft_store() && is_on_search_path(failure.dll)) {
      return {
          "store-python", Severity::Error,
          fmt::format("this Python is from the Microsoft Store, which does not look on PATH, where {} is", failure.dll),
          "install Python from python.org, and make the venv again with it"};
    }
    if (is_vc_runtime(failure.dll)) {
      return {"vc-runtime-missing", Severity::Error, "Microsoft's Visual C++ Redistributable is not installed",
              fix_for(failure)};
    }
    if (is_driver_runtime(failure.dll)) {
      const Build* other = fitting_build();
      return {"hip-runtime-missing", Severity::Error,
              fmt::format("the display driver has no {}, which {} needs", failure.dll, setup_.build.name()),
              other != nullptr && other->rocm != setup_.build.rocm
                  ? command_to_install(*other)
                  : "install AMD's current Adrenalin driver; for an RX 400 or 500, whose driver has HIP 5 only, use "
                    "HIP SDK 5.7"};
    }
    return {"dll-missing", Severity::Error, failure.dll + " is missing", fix_for(failure)};
  }

  Finding explain_present(const LoadFailure& failure) const {
    const std::string name = setup_.short_name(failure.file);
    if (failure.kind == Kind::Damaged)
      return {"dll-damaged", Severity::Error, name + " " + failure.detail, fix_for(failure)};
    return {"export-missing", Severity::Error,
            fmt::format("{} is of the wrong version: it has no {}, which {} needs", name, failure.detail,
                        failure.importers.back().name()),
            fix_for(failure)};
  }

  /// Each DLL is put right by whoever supplies it.
  Fix fix_for(const LoadFailure& failure) const {
    const auto& system = windows_system_folder();
    const bool is_in_place = failure.file.empty() || is_in_sdk(failure.file) || (system && failure.file.below(*system));
    const auto is_stray = [&](const Path& file) {
      return file.below(setup_.torch.lib()) && setup_.torch.record && setup_.torch.row_of_dll(file.name()) == nullptr;
    };
    const auto move_out = [](const Path& file) {
      return fmt::format("move {} out of that folder: it does not belong there", file.display());
    };
    const auto after_pip = [&](const std::string& pip) {
      return Fix(pip, env_.command(setup_.origin == Origin::Install ? "repair" : "doctor"));
    };
    if (is_stray_in_zluda(failure.file)) return move_out(failure.file);
    if (needs_another_torch(failure)) return after_pip(cuda_torch_command(env_));
    if (concerns_ours(failure)) {
      if (setup_.origin == Origin::Wheel)
        return env_.owner_of(setup_.zluda).pip("install", "--force-reinstall zluda-runtime");
      return env_.command("install", setup_.origin == Origin::Install ? "--upgrade" : "");
    }
    if (failure.file.below(setup_.kernel_pack())) return env_.command("install", "--no-rocblas");
    if (setup_.torch.row_of_dll(failure.dll) == nullptr) {
      if (is_vc_runtime(failure.dll) && is_in_place)
        return "install it from https://aka.ms/vs/17/release/vc_redist.x64.exe";
      if (is_driver_runtime(failure.dll) && is_in_place) return "install AMD's current Adrenalin driver";
      if (concerns_amd(failure) && is_in_place) return sdk_reinstall_advice(setup_.build.wanted_sdks());
      const Path& first = failure.importers.empty() ? failure.file : failure.importers[0];
      const Path& stray = is_stray(first) ? first : failure.file;
      if (is_stray(first) || (!is_in_place && !failure.file.empty())) return move_out(stray);
    }
    return after_pip(reinstall_command(env_, setup_.torch.build));
  }

  const Setup& setup_;
  const Environment& env_;
  const Catalog& catalog_;
};

}  // namespace

Findings check_loading(const Setup& setup, const Catalog& catalog, bool files_are_sound) {
  const Explainer explainer(setup, catalog);
  Findings findings;
  const auto sdk = explainer.sdk_finding();
  if (sdk) findings.push_back(*sdk);
  for (const auto& [failure, stops_import] : simulate_startup(setup, true)) {
    if (sdk && explainer.concerns_amd(failure)) {
      if (findings[0].chain.empty()) findings[0].chain = explainer.chain(failure);
      continue;
    }
    // A script's launcher finds its ZLUDA in ways that cannot be seen from here.
    const bool is_launchers = setup.origin == Origin::Script && has_name(setup.build.launch.preload, failure.dll);
    if (is_launchers || (!files_are_sound && explainer.concerns_ours(failure))) continue;
    Finding finding = explainer.explain(failure);
    if (!stops_import) finding.severity = Severity::Warning;
    // One fix, one cause.
    if (std::ranges::find(findings, finding.fix, &Finding::fix) == findings.end())
      findings.push_back(std::move(finding));
  }
  return findings;
}

bool starts_without_hook(const Setup& setup) {
  return setup.choices.mode == Mode::Replace && simulate_startup(setup, false).empty();
}

}  // namespace zludapack
