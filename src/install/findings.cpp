#include "install/findings.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "bundle/index.hpp"
#include "install/compose.hpp"
#include "install/survey.hpp"
#include "install/transaction.hpp"

namespace zludapack {
namespace {

enum class Condition { Sound, Missing, Pips, Changed };

Condition condition_of(const Path& root, const FileRecord& file, const RecordRow* row, Depth depth) {
  const Path path = root / spelled(root, file.path);
  if (!is_file(path)) return Condition::Missing;
  try {
    const Bytes bytes = open_file(path);
    const bool may_be_ours = bytes->size() == file.size;
    const bool may_be_pips = row != nullptr && row->size.value_or(bytes->size()) == bytes->size();
    const bool by_size = depth == Depth::Quick && (bytes->size() > 16 * kMiB || file.path.below(kernel_pack_folder()));
    const auto digest =
        by_size || (!may_be_ours && !may_be_pips) ? std::nullopt : std::optional(sha256_of(*stream_of(bytes)));
    if (may_be_ours && (!digest || digest == file.sha256)) return Condition::Sound;
    return may_be_pips && (!digest || digest->record_form() == row->hash) ? Condition::Pips : Condition::Changed;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
    return Condition::Missing;
  }
}

std::string list_with_verb(const Strings& names, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", join_some(names), names.size() == 1 ? one : many);
}

Findings check_backups(const Environment& env, const State& state, const Torch& torch, Depth depth) {
  const Survey survey(env);
  std::vector<Condition> conditions(state.originals.size(), Condition::Sound);
  parallel_for(conditions.size(), default_jobs(), [&](size_t i) {
    const Original& original = state.originals[i];
    if (survey.is_stale(original, state)) return;
    conditions[i] =
        condition_of(env.root, {original.kept_at, original.file.size, original.file.sha256}, nullptr, depth);
  });
  Strings lost;
  bool pip_has_one = false;
  for (size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i] == Condition::Sound) continue;
    lost.push_back(state.originals[i].file.path.name());
    pip_has_one = pip_has_one || !state.originals[i].record_hash.empty();
  }
  if (lost.empty()) return {};
  return {{contains(conditions, Condition::Changed) ? "file-changed" : "file-missing", Severity::Error,
           fmt::format("the backup of {} is missing or damaged, so a rollback cannot restore it", join_some(lost)),
           pip_has_one ? Fix{reinstall_command(env, torch.build), env.command("repair")}
                       : Fix{env.command("repair", "--force")}}};
}

}  // namespace

std::string severity_name(Severity severity) {
  return severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "info";
}

bool has_error(const Findings& findings) {
  return std::ranges::find(findings, Severity::Error, &Finding::severity) != findings.end();
}

std::optional<Finding> find_interruption(const Environment& env) {
  const auto plan = interrupted_plan(env.root);
  if (!plan) return std::nullopt;
  // Not `rollback` again: if the first one got through, that would step back twice.
  const bool repeats = plan->command == "install" || plan->command == "uninstall";
  return Finding{"interrupted", Severity::Error,
                 fmt::format("a zludapack {} was interrupted here, or is still running", plan->command),
                 env.command(repeats ? plan->command : "repair")};
}

std::optional<Finding> find_torch_problem(const Environment& env, const std::optional<Torch>& torch, const Step& step) {
  const auto problem = torch_problem(env, torch, step.build.torch_cuda, step.build.name());
  if (!problem) return std::nullopt;
  Finding finding = Finding::of(*problem);
  if (step.choices.mode == Mode::Replace) finding.fix.then = env.command("repair");
  return finding;
}

Finding not_installed(const Environment& env) {
  return {"not-installed", Severity::Error, "zludapack has not installed ZLUDA in " + env.root.display(),
          env.command("install")};
}

Findings check_files(const Environment& env, const State& state, const Torch& torch, Depth depth) {
  const Step& step = *state.current();
  std::map<Condition, Strings> required;
  std::map<Condition, Strings> optional;
  for (const auto& file : step.files) {
    const RecordRow* row = is_in_torch_lib(file.path) ? torch.row_of_dll(file.path.name()) : nullptr;
    const Condition condition = condition_of(env.root, file, row, depth);
    if (condition == Condition::Changed && is_working_pth(env, file.path)) continue;
    const bool is_harmless = condition == Condition::Missing && step.is_optional(file.path);
    (is_harmless ? optional : required)[condition].push_back(file.path.display());
  }

  Findings findings;
  // First, since a plain `repair` refuses while there is one.
  if (required.contains(Condition::Changed)) {
    findings.push_back({"file-changed", Severity::Error,
                        list_with_verb(required[Condition::Changed], "has", "have") +
                            " changed since the install; the fix discards the changes",
                        env.command("repair", "--force")});
  }
  if (required.contains(Condition::Pips)) {
    findings.push_back(
        {"torch-replaced", Severity::Error,
         fmt::format("torch was reinstalled or upgraded (it is now {}), and NVIDIA's DLLs are back in place of ZLUDA's",
                     torch.build.version),
         env.command("repair")});
  }
  if (required.contains(Condition::Missing)) {
    findings.push_back(
        {"file-missing", Severity::Error,
         list_with_verb(required[Condition::Missing], "is", "are") + " missing, perhaps removed by an antivirus",
         env.command("repair")});
  }
  if (!required.contains(Condition::Pips)) {
    const auto lost = find_lost_original(env, torch, step.build.aliases, "repair");
    for (auto& finding : lost ? Findings{*lost} : check_backups(env, state, torch, depth))
      findings.push_back(std::move(finding));
  }
  if (optional.contains(Condition::Missing)) {
    findings.push_back(
        {"file-missing", Severity::Info,
         list_with_verb(optional[Condition::Missing], "is", "are") + " missing, but not needed to run torch",
         "nothing; an antivirus often removes these"});
  }
  return findings;
}

std::optional<Finding> find_lost_original(const Environment& env, const Torch& torch,
                                          const std::vector<AliasRule>& aliases, std::string_view next) {
  const auto is_nvidias = [&](const std::string& name) {
    const Path path = locate(torch.lib(), name);
    return is_file(path) && !is_zluda_file(path);
  };
  for (const auto& alias : aliases) {
    if (alias.keep_original_as.empty() || is_nvidias(alias.keep_original_as) || is_nvidias(alias.to)) continue;
    return Finding{"nvrtc-original-lost",
                   Severity::Error,
                   fmt::format("NVIDIA's own {} is gone, and ZLUDA needs it, as {}, to compile kernels", alias.to,
                               alias.keep_original_as),
                   {reinstall_command(env, torch.build), env.command(next)}};
  }
  return std::nullopt;
}

Status read_status(const Environment& env, Depth depth) {
  Status status{load_state(env.root), find_torch(env), {}};
  const Step* step = status.state.current();
  if (const auto interruption = find_interruption(env)) {
    status.findings = {*interruption};
  } else if (step == nullptr && find_wheel_hook(env)) {
    status.findings = {{"not-installed", Severity::Error,
                        "ZLUDA comes from the package zluda-runtime here, so there is no install of ours to check",
                        env.command("doctor")}};
  } else if (step == nullptr) {
    status.findings = {not_installed(env)};
  } else if (const auto problem = find_torch_problem(env, status.torch, *step)) {
    status.findings = {*problem};
  } else {
    status.findings = check_files(env, status.state, status.torch.value(), depth);
  }
  return status;
}

}  // namespace zludapack
