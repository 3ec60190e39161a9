// Why `import torch` would fail, with one problem for each cause.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

using Kind = observe::LoadFailure::Kind;

class Explainer {
 public:
  explicit Explainer(const Case& c) : case_(c) {}

  bool concerns_amd(const observe::StartupFailure& failure) const {
    return observe::is_sdk_library(failure.dll) || observe::is_driver_runtime(failure.dll) || is_in_sdk(failure.file);
  }

  bool concerns_ours(const observe::StartupFailure& failure) const {
    return failure.file.below(zluda_.folder) || has_name(zluda_.build.launch.preload, failure.dll) ||
           (is_alias(failure.dll) && zluda_.choices.mode == Mode::Replace);
  }

  std::string chain(const observe::StartupFailure& failure) const {
    Strings links;
    for (const auto& importer : failure.importers)
      links.push_back(links.empty() ? short_name(seen_, importer) : importer.name());
    links.push_back(links.empty() ? short_name(seen_, failure.file) : failure.dll);
    std::string remark = failure.kind == Kind::Missing   ? "not found"
                         : failure.kind == Kind::Damaged ? "damaged"
                                                         : "has no " + failure.detail;
    if (failure.kind == Kind::Missing && matches_glob("hiprtc????.dll", failure.dll) && !found_.hiprtc_in_sdk.empty())
      remark += "; the SDK has " + join_some(found_.hiprtc_in_sdk);
    return fmt::format("{} ({})", join(links, " -> "), remark);
  }

  Problem explain(const observe::StartupFailure& failure) const {
    Problem problem = failure.kind == Kind::Missing ? explain_missing(failure) : explain_present(failure);
    problem.chain = chain(failure);
    return problem;
  }

 private:
  bool is_stray_in_zluda(const Path& file) const {
    const auto is_that_file = [&](const FileRecord& ours) {
      return same_name((env_.root / ours.path).str(), file.str());
    };
    return seen_.installed && file.below(zluda_.folder) && std::ranges::none_of(seen_.installed->files, is_that_file);
  }

  /// Whether torch asks for what neither it nor the newest ZLUDA has, as 2.4.0 does for libomp140.x86_64.dll.
  bool needs_another_torch(const observe::StartupFailure& failure) const {
    if (failure.importers.empty() || torch_.row_of_dll(failure.importers.back().name()) == nullptr ||
        way_to_newer_torch(case_).empty() || is_alias(failure.importers.back().name()))
      return false;
    if (!concerns_ours(failure)) {
      return failure.kind == Kind::Missing && torch_.row_of_dll(failure.dll) == nullptr &&
             !observe::is_vc_runtime(failure.dll) && !concerns_amd(failure);
    }
    const catalog::Build* usual = case_.catalog.default_for(zluda_.build.rocm);
    return failure.kind == Kind::NoExport && usual != nullptr && usual->release == zluda_.build.release;
  }

  bool is_alias(const std::string& dll) const {
    return std::ranges::any_of(zluda_.build.aliases, [&](const catalog::AliasRule& alias) {
      return same_name(alias.to, dll) || same_name(alias.keep_original_as, dll);
    });
  }

  bool is_in_sdk(const Path& file) const { return zluda_.sdk && file.below(zluda_.sdk->sdk.path); }

  Problem explain_missing(const observe::StartupFailure& failure) const {
    if (env_.from_microsoft_store() && failure.is_on_search_path) {
      return {
          "store-python", Severity::Error,
          fmt::format("this Python is from the Microsoft Store, which does not look on PATH, where {} is", failure.dll),
          "install Python from python.org, and make the venv again with it"};
    }
    if (observe::is_vc_runtime(failure.dll)) {
      return no_vc_runtime(fix_for(failure));
    }
    if (observe::is_driver_runtime(failure.dll)) {
      const catalog::Build* other = other_build(case_);
      return {"hip-runtime-missing", Severity::Error,
              fmt::format("the display driver has no {}, which {} needs", failure.dll, zluda_.build.name()),
              other != nullptr && other->rocm != zluda_.build.rocm
                  ? way_to_build(case_, *other)
                  : install_driver().or_else("for an RX 400 or 500, whose driver has HIP 5 only, use HIP SDK 5.7")};
    }
    return {"dll-missing", Severity::Error, failure.dll + " is missing", fix_for(failure)};
  }

  Problem explain_present(const observe::StartupFailure& failure) const {
    const std::string name = short_name(seen_, failure.file);
    if (failure.kind == Kind::Damaged)
      return {"dll-damaged", Severity::Error, name + " " + failure.detail, fix_for(failure)};
    return {"export-missing", Severity::Error,
            fmt::format("{} is of the wrong version: it has no {}, which {} needs", name, failure.detail,
                        failure.importers.back().name()),
            fix_for(failure)};
  }

  /// Whether one of ZLUDA's DLLs asks for a missing library, as nightly builds do for MIOpen and hipBLASLt.
  bool is_needed_by_zluda(const observe::StartupFailure& failure) const {
    return failure.kind == Kind::Missing && !failure.importers.empty() &&
           (failure.importers.back().below(zluda_.folder) || failure.is_zludas_import);
  }

  Fix way_round_missing_library(const observe::StartupFailure& failure) const {
    const Path& importer = failure.importers.back();
    const Fix add_it = fmt::format("add {} to the bin folder of the HIP SDK, which does not come with it", failure.dll);
    if (is_stray_in_zluda(importer)) return fmt::format("move {} out of that folder", importer.display());
    // A script has put this one into torch, and our install has no alias of that name to replace it with.
    if (!importer.below(zluda_.folder) && !is_alias(importer.name())) {
      return Fix(fmt::format("delete {}, which a script has put there", importer.display()))
          .then(torch_.row_of_dll(importer.name()) == nullptr
                    ? Fix()
                    : seen_.torch_tool.reinstall_torch(torch_.build).then(to_install(env_.root)))
          .or_else(add_it);
    }
    const catalog::Build* usual = other_build(case_);
    const bool has_other = usual != nullptr && usual->sha256 != zluda_.build.sha256;
    return (has_other ? way_to_build(case_, *usual) : Fix()).or_else(add_it);
  }

  /// Each DLL is put right by whoever supplies it.
  Fix fix_for(const observe::StartupFailure& failure) const {
    const bool is_in_place = failure.file.empty() || is_in_sdk(failure.file) ||
                             (seen_.machine.is_windows && failure.file.below(seen_.machine.system_folder));
    const auto is_stray = [&](const Path& file) {
      return file.below(found_.torch_lib) && torch_.record && torch_.row_of_dll(file.name()) == nullptr;
    };
    const auto move_out = [](const Path& file) {
      return fmt::format("move {} out of that folder: it does not belong there", file.display());
    };
    const auto after_pip = [&](const Fix& pip) {
      return pip.then(to_do({seen_.installed ? Operation::Repair : Operation::Doctor, env_.root}));
    };
    if (failure.kind != Kind::Missing && is_stray_in_zluda(failure.file)) return move_out(failure.file);
    if (needs_another_torch(failure)) return after_pip(way_to_newer_torch(case_));
    if (concerns_ours(failure)) {
      if (zluda_.origin == observe::Origin::Wheel)
        return seen_.wheel_tool.value().run("install", {"--force-reinstall", "--no-deps", "zluda-runtime"});
      return to_install(env_.root, {.upgrade = seen_.installed.has_value()});
    }
    if (failure.file.below(zluda_.kernel_pack)) return to_install(env_.root, {.no_rocblas = true});
    if (torch_.row_of_dll(failure.dll) == nullptr) {
      if (observe::is_vc_runtime(failure.dll) && is_in_place) return install_vc_runtime();
      if (observe::is_driver_runtime(failure.dll) && is_in_place) return install_driver();
      if (concerns_amd(failure) && found_.has_sdk_lost_files)
        return restore_unpacked_sdk(env_.root, zluda_.sdk.value().sdk);
      if (concerns_amd(failure) && is_in_place) return reinstall_sdk(zluda_.build.wanted_sdks());
      if (is_needed_by_zluda(failure)) return way_round_missing_library(failure);
      const Path& first = failure.importers.empty() ? failure.file : failure.importers[0];
      const Path& stray = is_stray(first) ? first : failure.file;
      if (is_stray(first) || (!is_in_place && !failure.file.empty())) return move_out(stray);
    }
    return after_pip(seen_.torch_tool.reinstall_torch(torch_.build));
  }

  const Case& case_;
  const observe::Observation& seen_ = case_.seen;
  const python::Environment& env_ = case_.env;
  const python::Torch& torch_ = seen_.torch.value();
  const observe::FoundZluda& zluda_ = seen_.zluda.value();
  const observe::Inspection& found_ = seen_.inspection.value();
};

}  // namespace

void check_loading(Case& c) {
  if (!c.seen.inspection) return;
  const Explainer explainer(c);
  const auto is_about_sdk = [](const Problem& each) {
    return each.code == "hip-sdk-missing" || each.code == "hip-sdk-mismatch";
  };
  const bool are_files_sound = c.seen.inspection->files.are_sound() && !has_code(c.problems, "nvrtc-original-lost");
  const auto first = std::ssize(c.problems);
  for (const auto& failure : c.seen.inspection->failures) {
    // The SDK is the cause of every failure in AMD's DLLs, if it is missing or does not fit.
    if (const auto sdk = std::ranges::find_if(c.problems, is_about_sdk);
        sdk != c.problems.end() && explainer.concerns_amd(failure)) {
      if (sdk->chain.empty()) sdk->chain = explainer.chain(failure);
      continue;
    }
    // A script's launcher finds its ZLUDA in ways that cannot be seen from here.
    const bool is_launchers =
        c.has_origin(observe::Origin::Script) && has_name(c.plan.build.value().launch.preload, failure.dll);
    if (is_launchers || (!are_files_sound && explainer.concerns_ours(failure))) continue;
    Problem problem = explainer.explain(failure);
    if (!failure.stops_import) problem.severity = Severity::Warning;
    // One fix, one cause.
    const auto has_same_fix = [&](const Problem& other) { return is_same_fix(other.fix, problem.fix); };
    if (std::none_of(c.problems.begin() + first, c.problems.end(), has_same_fix))
      c.problems.push_back(std::move(problem));
  }
}

}  // namespace zludapack::assess
