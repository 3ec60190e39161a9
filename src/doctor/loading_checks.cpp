#include "doctor/loading_checks.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "catalog/zluda_files.hpp"
#include "doctor/startup.hpp"
#include "doctor/suppliers.hpp"
#include "sdk/store.hpp"

namespace zludapack {
namespace {

using Kind = LoadFailure::Kind;

class Explainer {
 public:
  Explainer(const Patient& patient, const Catalog& catalog) : patient_(patient), env_(patient.env), catalog_(catalog) {}

  /// The SDK is the cause of every failure in AMD's DLLs, if it is missing or does not fit.
  std::optional<Finding> sdk_finding() const {
    const Build& build = patient_.build;
    const std::string needs = fmt::format("{} needs HIP SDK {}", build.name(), join(build.wanted_sdks(), " or "));
    if (patient_.sdk_fits() || (!patient_.sdk && !windows_system_folder())) return std::nullopt;
    if (!patient_.sdk) return no_sdk_for(env_, build, patient_.machine);
    const std::string version = patient_.sdk->sdk.version.str();
    for (const auto& view : patient_.machine.sdks) {
      const HipSdk& sdk = view.sdk;
      if (!build.loads_with(sdk.version)) continue;
      return Finding{"hip-sdk-mismatch", Severity::Error,
                     fmt::format("{}, and this environment is set to use {}", needs, version),
                     own_command(env_, "install", {"--hip-path", sdk.path.display()})};
    }
    const Build* other = fitting_build();
    return Finding{
        "hip-sdk-mismatch", Severity::Error, fmt::format("{}, and this PC has {}", needs, version),
        way_to_sdk(patient_.machine, build.wanted_sdks(), other != nullptr ? command_to_install(*other) : Remedy())};
  }

  bool concerns_amd(const LoadFailure& failure) const {
    return is_sdk_library(failure.dll) || is_driver_runtime(failure.dll) || is_in_sdk(failure.file);
  }

  bool concerns_ours(const LoadFailure& failure) const {
    return failure.file.below(patient_.zluda) || has_name(patient_.build.launch.preload, failure.dll) ||
           (is_alias(failure.dll) && patient_.choices.mode == Mode::Replace);
  }

  std::string chain(const LoadFailure& failure) const {
    Strings links;
    for (const auto& importer : failure.importers)
      links.push_back(links.empty() ? patient_.short_name(importer) : importer.name());
    links.push_back(links.empty() ? patient_.short_name(failure.file) : failure.dll);
    std::string remark = failure.kind == Kind::Missing   ? "not found"
                         : failure.kind == Kind::Damaged ? "damaged"
                                                         : "has no " + failure.detail;
    if (failure.kind == Kind::Missing && patient_.sdk && matches_glob("hiprtc????.dll", failure.dll)) {
      const Strings others = list_folder(patient_.sdk->sdk.bin(), "hiprtc????.dll");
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
    return patient_.origin == Origin::Wheel ? nullptr : best_build_for(catalog_, patient_.machine.sdks);
  }

  Remedy command_to_install(const Build& other) const {
    const int rocm = patient_.build.rocm;
    const auto pack_rocm = patient_.choices.rocblas.empty() ? std::nullopt : std::optional(rocm);
    return own_command(env_, "install", flags_to_choose(other, rocm, pack_rocm));
  }

  bool is_stray_in_zluda(const Path& file) const {
    const auto is_that_file = [&](const FileRecord& ours) {
      return same_name((env_.root / ours.path).str(), file.str());
    };
    return patient_.origin == Origin::Install && file.below(patient_.zluda) && is_file(file) &&
           std::ranges::none_of(patient_.installed, is_that_file);
  }

  /// Whether torch asks for what neither it nor the newest ZLUDA has, as 2.4.0 does for libomp140.x86_64.dll.
  bool needs_another_torch(const LoadFailure& failure) const {
    if (failure.importers.empty() || patient_.torch.row_of_dll(failure.importers.back().name()) == nullptr ||
        newer_torch(env_, patient_.torch, catalog_).empty() || is_alias(failure.importers.back().name()))
      return false;
    if (!concerns_ours(failure)) {
      return failure.kind == Kind::Missing && patient_.torch.row_of_dll(failure.dll) == nullptr &&
             !is_vc_runtime(failure.dll) && !concerns_amd(failure);
    }
    const Build* usual = catalog_.default_for(patient_.build.rocm);
    return failure.kind == Kind::NoExport && usual != nullptr && usual->release == patient_.build.release;
  }

  bool is_alias(const std::string& dll) const {
    return std::ranges::any_of(patient_.build.aliases, [&](const AliasRule& alias) {
      return same_name(alias.to, dll) || same_name(alias.keep_original_as, dll);
    });
  }

  bool is_in_sdk(const Path& file) const { return patient_.sdk && file.below(patient_.sdk->sdk.path); }

  Finding explain_missing(const LoadFailure& failure) const {
    if (env_.from_microsoft_store() && is_on_search_path(failure.dll)) {
      return {
          "store-python", Severity::Error,
          fmt::format("this Python is from the Microsoft Store, which does not look on PATH, where {} is", failure.dll),
          "install Python from python.org, and make the venv again with it"};
    }
    if (is_vc_runtime(failure.dll)) {
      Finding finding = no_vc_runtime();
      finding.remedy = fix_for(failure);
      return finding;
    }
    if (is_driver_runtime(failure.dll)) {
      const Build* other = fitting_build();
      return {"hip-runtime-missing", Severity::Error,
              fmt::format("the display driver has no {}, which {} needs", failure.dll, patient_.build.name()),
              other != nullptr && other->rocm != patient_.build.rocm
                  ? command_to_install(*other)
                  : install_driver().or_else("for an RX 400 or 500, whose driver has HIP 5 only, use HIP SDK 5.7")};
    }
    return {"dll-missing", Severity::Error, failure.dll + " is missing", fix_for(failure)};
  }

  Finding explain_present(const LoadFailure& failure) const {
    const std::string name = patient_.short_name(failure.file);
    if (failure.kind == Kind::Damaged)
      return {"dll-damaged", Severity::Error, name + " " + failure.detail, fix_for(failure)};
    return {"export-missing", Severity::Error,
            fmt::format("{} is of the wrong version: it has no {}, which {} needs", name, failure.detail,
                        failure.importers.back().name()),
            fix_for(failure)};
  }

  /// Whether one of ZLUDA's DLLs asks for a missing library, as nightly builds do for MIOpen and hipBLASLt.
  bool is_needed_by_zluda(const LoadFailure& failure) const {
    return failure.kind == Kind::Missing && !failure.importers.empty() &&
           (failure.importers.back().below(patient_.zluda) || is_zluda_file(failure.importers.back()));
  }

  Remedy way_round_missing_library(const LoadFailure& failure) const {
    const Path& importer = failure.importers.back();
    const Remedy add_it =
        fmt::format("add {} to the bin folder of the HIP SDK, which does not come with it", failure.dll);
    if (is_stray_in_zluda(importer)) return fmt::format("move {} out of that folder", importer.display());
    // A script has put this one into torch, and our install has no alias of that name to replace it with.
    if (!importer.below(patient_.zluda) && !is_alias(importer.name())) {
      return Remedy(fmt::format("delete {}, which a script has put there", importer.display()))
          .then(patient_.torch.row_of_dll(importer.name()) == nullptr
                    ? Remedy()
                    : reinstall_torch(env_, patient_.torch.build).then(own_command(env_, "install")))
          .or_else(add_it);
    }
    const Build* usual = fitting_build();
    const bool has_other = usual != nullptr && usual->sha256 != patient_.build.sha256;
    return (has_other ? command_to_install(*usual) : Remedy()).or_else(add_it);
  }

  /// Each DLL is put right by whoever supplies it.
  Remedy fix_for(const LoadFailure& failure) const {
    const auto& system = windows_system_folder();
    const bool is_in_place = failure.file.empty() || is_in_sdk(failure.file) || (system && failure.file.below(*system));
    const auto is_stray = [&](const Path& file) {
      return file.below(patient_.torch.lib()) && patient_.torch.record &&
             patient_.torch.row_of_dll(file.name()) == nullptr;
    };
    const auto move_out = [](const Path& file) {
      return fmt::format("move {} out of that folder: it does not belong there", file.display());
    };
    const auto after_pip = [&](const Remedy& pip) {
      return pip.then(own_command(env_, patient_.origin == Origin::Install ? "repair" : "doctor"));
    };
    if (is_stray_in_zluda(failure.file)) return move_out(failure.file);
    if (needs_another_torch(failure)) return after_pip(newer_torch(env_, patient_.torch, catalog_));
    if (concerns_ours(failure)) {
      if (patient_.origin == Origin::Wheel)
        return PackageTool(env_.that_installs(patient_.zluda), "zluda_runtime")
            .run("install", {"--force-reinstall", "--no-deps", "zluda-runtime"});
      return own_command(env_, "install", patient_.origin == Origin::Install ? Strings{"--upgrade"} : Strings());
    }
    if (failure.file.below(patient_.kernel_pack())) return own_command(env_, "install", {"--no-rocblas"});
    if (patient_.torch.row_of_dll(failure.dll) == nullptr) {
      if (is_vc_runtime(failure.dll) && is_in_place) return install_vc_runtime();
      if (is_driver_runtime(failure.dll) && is_in_place) return install_driver();
      if (concerns_amd(failure) && patient_.sdk && has_lost_files(patient_.sdk->sdk, user_sdk_folder()))
        return mend_unpacked_sdk(patient_.env.root.display(), patient_.sdk->sdk);
      if (concerns_amd(failure) && is_in_place) return reinstall_sdk(patient_.build.wanted_sdks());
      if (is_needed_by_zluda(failure)) return way_round_missing_library(failure);
      const Path& first = failure.importers.empty() ? failure.file : failure.importers[0];
      const Path& stray = is_stray(first) ? first : failure.file;
      if (is_stray(first) || (!is_in_place && !failure.file.empty())) return move_out(stray);
    }
    return after_pip(reinstall_torch(env_, patient_.torch.build));
  }

  const Patient& patient_;
  const Environment& env_;
  const Catalog& catalog_;
};

}  // namespace

Findings check_loading(const Patient& patient, const Catalog& catalog, bool files_are_sound) {
  const Explainer explainer(patient, catalog);
  Findings findings;
  const auto sdk = explainer.sdk_finding();
  if (sdk) findings.push_back(*sdk);
  for (const auto& [failure, stops_import] : simulate_startup(patient, true)) {
    if (sdk && explainer.concerns_amd(failure)) {
      if (findings[0].chain.empty()) findings[0].chain = explainer.chain(failure);
      continue;
    }
    // A script's launcher finds its ZLUDA in ways that cannot be seen from here.
    const bool is_launchers = patient.origin == Origin::Script && has_name(patient.build.launch.preload, failure.dll);
    if (is_launchers || (!files_are_sound && explainer.concerns_ours(failure))) continue;
    Finding finding = explainer.explain(failure);
    if (!stops_import) finding.severity = Severity::Warning;
    // One fix, one cause.
    if (std::ranges::find(findings, finding.remedy, &Finding::remedy) == findings.end())
      findings.push_back(std::move(finding));
  }
  return findings;
}

bool starts_without_hook(const Patient& patient) {
  return patient.choices.mode == Mode::Replace && simulate_startup(patient, false).empty();
}

}  // namespace zludapack
