#include "doctor/doctor.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "catalog/zluda_files.hpp"
#include "doctor/loading_checks.hpp"
#include "doctor/machine_checks.hpp"
#include "doctor/package_checks.hpp"
#include "doctor/startup.hpp"
#include "install/install.hpp"
#include "install/known_apps.hpp"
#include "install/own_python.hpp"
#include "install/payload.hpp"

namespace zludapack {
namespace {

void append(Findings& findings, const Findings& more) { findings.insert(findings.end(), more.begin(), more.end()); }

/// A script that copies over a hard link also overwrites the package cache that it leads to.
std::optional<Finding> find_damaged_cache(const Patient& patient, const State& state) {
  std::vector<Path> suspects;
  for (const auto& original : state.originals) {
    if (!original.receipt.empty()) suspects.push_back(patient.env.root / original.kept_at);
  }
  for (const auto& alias : patient.build.aliases) suspects.push_back(locate(patient.torch.lib(), alias.to));
  for (const auto& path : suspects) {
    if (!is_file(path) || hard_link_count(path) < 2 || !is_zluda_file(path)) continue;
    if (patient.origin == Origin::Install && path.below(patient.torch.lib())) continue;
    // uv can install into a conda environment too.
    const bool is_conda = patient.env.layout == Layout::Conda && patient.torch.installer != "uv";
    return Finding{"shared-cache-damaged", Severity::Warning,
                   fmt::format("{} was overwritten through a hard link, so {} cache and the environments made from it "
                               "hold ZLUDA's DLL too",
                               patient.short_name(path), is_conda ? "conda's" : "uv's"),
                   clear_linked_cache(patient.env, is_conda, "before you reinstall torch anywhere")};
  }
  return std::nullopt;
}

std::optional<Finding> find_disabled_hook(const Patient& patient) {
  const Environment& env = patient.env;
  Finding finding{"hook-disabled", Severity::Error};
  const auto pth = env.layout == Layout::Embedded && env.pth_file ? read_text(env.root / *env.pth_file) : std::nullopt;
  if (!patient.choices.hook) {
    finding.message = "ZLUDA was installed with --no-hook, so only a launcher of your own can start it";
    finding.remedy = own_command(env, "install", {"--hook"});
  } else if (is_switched_on("ZLUDAPACK_DISABLE")) {
    finding.message = "ZLUDAPACK_DISABLE is set, so nothing prepares ZLUDA when torch is imported";
    finding.remedy = "remove ZLUDAPACK_DISABLE from your environment variables";
  } else if (pth && !imports_site(*pth)) {
    finding.message = "this embedded Python does not run the hook, because its ._pth file lacks \"import site\"";
    finding.remedy = patient.origin == Origin::Wheel ? Remedy("add the line \"import site\" to that file")
                                                     : own_command(env, "install");
  } else {
    return std::nullopt;
  }
  if (starts_without_hook(patient)) {
    finding.severity = Severity::Warning;
  } else if (env.from_microsoft_store() && is_on_search_path("nvcuda.dll")) {
    finding.code = "store-python";
    finding.message = "this Python is from the Microsoft Store, which does not look on PATH, where ZLUDA is";
  }
  return finding;
}

Findings examine(const Patient& patient, const State& state, const Catalog& catalog, Depth depth) {
  const Environment& env = patient.env;
  Findings findings;
  if (patient.origin == Origin::Install) {
    findings = check_files(env, state, patient.torch, depth);
  } else if (const auto lost = find_lost_original(env, patient.torch, patient.build.aliases,
                                                  patient.origin == Origin::Wheel ? "doctor" : "install")) {
    if (!variable("ZLUDA_NVRTC_LIB")) findings.push_back(*lost);
  }
  const bool files_are_sound = !has_error(findings);
  const auto hook = patient.origin == Origin::Script || !files_are_sound ? std::nullopt : find_disabled_hook(patient);
  if (hook) findings.push_back(*hook);
  if (lacks_amd_driver(patient.machine.cards)) findings.push_back(no_amd_driver(patient.machine.cards[0]));
  const Findings loading = check_loading(patient, catalog, files_are_sound);
  append(findings, loading);
  // Without the driver's runtime, hipInfo has nothing to say that is not an effect of that.
  if (!has_code(loading, "hip-runtime-missing")) append(findings, check_machine(patient, catalog));
  if (patient.origin == Origin::Script) {
    const bool is_the_cause = !has_error(findings) && !starts_without_hook(patient);
    findings.push_back({"not-installed", is_the_cause ? Severity::Error : Severity::Warning,
                        "a script or an overlay has put ZLUDA's DLLs into torch, and nothing here loads the rest of "
                        "ZLUDA or can undo it",
                        own_command(env, "install")});
  }
  append(findings, check_packages(patient, catalog));
  if (const auto cache = find_damaged_cache(patient, state)) findings.push_back(*cache);
  return findings;
}

Strings facts_of(const Patient& patient) {
  Strings facts{"torch " + patient.torch.build.version};
  if (patient.origin != Origin::Script)
    facts.push_back(fmt::format("{} in {} mode", patient.build.label(), mode_name(patient.choices.mode)));
  if (patient.sdk) {
    facts.push_back("HIP SDK " + patient.sdk->sdk.version.str());
    for (const auto& gpu : patient.sdk->seen.gpus) facts.push_back(gpu.label());
  }
  for (const auto& driver : patient.machine.drivers) facts.push_back("driver " + driver);
  return facts;
}

/// A venv only borrows its Python, which may have been uninstalled or left on another PC.
std::optional<Finding> find_missing_base(const Environment& env, const Catalog& catalog) {
  // The Store's python.exe is an alias that cannot be opened.
  if (!env.base || !windows_system_folder() || env.from_microsoft_store() || exists(*env.base / "python.exe"))
    return std::nullopt;
  const std::string version = env.python_version.first(2).str();
  return Finding{"base-python-missing", Severity::Error,
                 fmt::format("this venv was made from the Python in {}, which is gone", env.base->display()),
                 lacking_python(env, catalog) != nullptr
                     ? own_command(env, "install", {"--python", "auto"}, "to get it again, run")
                     : to_get(fmt::format("install Python {} into that folder", version),
                              "https://www.python.org/downloads/windows/")
                           .or_else("have your app make its venv again")};
}

std::optional<Finding> find_changed_card(const Environment& env, const State& state, const Catalog& catalog) {
  const std::string old = state.steps.empty() || !windows_system_folder() ? "" : recall_app(env).card;
  const std::vector<Card> cards = old.empty() ? std::vector<Card>() : find_cards(catalog);
  // A new driver can spell the name in another way, and a card with the same target needs nothing else.
  if (cards.empty() || !cards[0].model || has_text(old, cards[0].model->gfx)) return std::nullopt;
  return Finding{"card-changed", Severity::Warning,
                 fmt::format("your card has changed: this was set up for the {}, and the PC now has the {}", old,
                             cards[0].label()),
                 own_command(env, "install", {"--upgrade", "--auto"}, "to set it up for the new one, run")};
}

Diagnosis diagnose_zluda(const Environment& env, const State& state, const Catalog& catalog, const Machine& earlier,
                         Depth depth) {
  const auto torch = find_torch(env);
  const Step* step = state.current();
  Diagnosis diagnosis;
  if (step != nullptr) {
    if (const auto problem = find_torch_problem(env, torch, *step, catalog)) diagnosis.findings = {*problem};
  } else if (const auto problem = torch_problem(env, torch, catalog.torch_cuda(), "ZLUDA")) {
    diagnosis.findings = {Finding::of(problem->with_remedy(way_to_fitting_torch(env, torch, catalog)))};
  }
  if (diagnosis.findings.empty()) {
    if (const auto patient = find_patient(env, *torch, state, catalog, earlier))
      return {facts_of(*patient), examine(*patient, state, catalog, depth)};
    diagnosis = {{"torch " + torch->build.version}, {not_installed(env)}};
    if (torch->place != TorchPlace::Own)
      diagnosis.findings[0].remedy = own_command(env, "install", {"--mode", "preload"});
  }
  // So that all can be mended before the next run.
  append(diagnosis.findings, resolve_as_it_is(env, state, catalog).machine_problems);
  return diagnosis;
}

}  // namespace

Diagnosis diagnose(const Environment& env, const Catalog& catalog, const Machine& earlier, Depth depth) {
  if (const auto interruption = find_interruption(env)) return {{}, {*interruption}};
  const State state = load_state(env.root);
  Diagnosis diagnosis = diagnose_zluda(env, state, catalog, earlier, depth);
  if (const auto loss = find_damaged_payload(env, state, depth))
    diagnosis.findings.insert(diagnosis.findings.begin(), *loss);
  try_to([&] {
    const auto index = read_runtime_index(env.root, state);
    if (const auto long_path = index ? find_long_module(env.root, *index) : std::nullopt)
      diagnosis.findings.push_back(*long_path);
  });
  auto new_card = find_changed_card(env, state, catalog);
  // It is then their cause, and must stand before them.
  if (new_card && has_error(diagnosis.findings)) new_card->severity = Severity::Error;
  for (const auto& cause : {new_card, find_unfinished_venv(env), find_missing_base(env, catalog)}) {
    if (cause) diagnosis.findings.insert(diagnosis.findings.begin(), *cause);
  }
  if (const auto own = find_own_zluda(env, catalog)) diagnosis.findings.push_back(*own);
  return diagnosis;
}

}  // namespace zludapack
