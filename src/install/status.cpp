#include "install/status.hpp"

#include <fmt/format.h>

#include <ranges>

#include "base/parallel.hpp"
#include "change/transaction.hpp"
#include "components/hook.hpp"
#include "components/kernel_pack.hpp"
#include "install/own_python.hpp"

namespace zludapack {
namespace {

enum class Condition { Sound, Missing, Pips, Changed };

Condition condition_of(const Roots& roots, const FileRecord& file, PathHistory history, const Component& component,
                       Depth depth) {
  const Path path = file.path.below(app_root()) ? roots.of(file.path) : roots.env / spelled(roots.env, file.path);
  if (!is_file(path)) return Condition::Missing;
  try {
    const Content found = Content::of_bytes(open_file(path));
    const bool is_bulk = file.size > 16 * kMiB || file.path.below(kernel_pack_folder());
    const bool by_size = depth == Depth::AfterChange || (depth == Depth::Quick && is_bulk);
    if (by_size && found.size == file.size) return Condition::Sound;
    history.ours = {file.sha256};
    const Owner owner = history.who_wrote(found.digest());
    if (owner == Owner::Us || component.accepts(found)) return Condition::Sound;
    return owner == Owner::PackageManager && !history.receipt.empty() ? Condition::Pips : Condition::Changed;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
    return Condition::Missing;
  }
}

std::string list_with_verb(const Strings& names, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", join_some(names), names.size() == 1 ? one : many);
}

Findings check_backups(const Environment& env, const State& state, const Torch& torch, const Components& components,
                       Depth depth) {
  std::vector<Condition> conditions(state.originals.size(), Condition::Sound);
  parallel_for(conditions.size(), default_jobs(), [&](size_t i) {
    const Original& original = state.originals[i];
    if (!components.of(original.file.path).may_come_back(original.file.path, original.receipt)) return;
    conditions[i] = condition_of({env.root}, {original.kept_at, original.file.size, original.file.sha256}, {},
                                 components.of(original.kept_at), std::max(depth, Depth::Quick));
  });
  Strings lost;
  bool pip_has_one = false;
  for (size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i] == Condition::Sound) continue;
    lost.push_back(state.originals[i].file.path.name());
    pip_has_one = pip_has_one || !state.originals[i].receipt.empty();
  }
  if (lost.empty()) return {};
  return {{contains(conditions, Condition::Changed) ? "file-changed" : "file-missing", Severity::Error,
           fmt::format("the backup of {} is missing or damaged, so a rollback cannot restore it", join_some(lost)),
           pip_has_one ? reinstall_torch(env, torch.build).then(own_command(env, "repair"))
                       : own_command(env, "repair", {"--force"})}};
}

}  // namespace

std::optional<Finding> find_interruption(const Environment& env) {
  const auto command = interrupted_command(env.root, components_of({env}));
  if (!command) return std::nullopt;
  // Not `rollback` again: if the first one got through, that would step back twice.
  const bool repeats = command == "install" || command == "uninstall" || command == "update";
  return Finding{"interrupted", Severity::Error,
                 fmt::format("a zludapack {} was interrupted here, or is still running", *command),
                 repeats ? own_command(env, *command, {}, "run it again, with any flags that it had")
                         : own_command(env, "repair")};
}

std::optional<Finding> find_torch_problem(const Environment& env, const std::optional<Torch>& torch, const Step& step,
                                          const Catalog& catalog) {
  const auto problem = torch_problem(env, torch, step.build.torch_cuda, step.build.name());
  if (!problem) return std::nullopt;
  const Remedy after_pip = step.choices.mode == Mode::Replace ? own_command(env, "repair") : Remedy();
  return Finding::of(problem->with_remedy(way_to_fitting_torch(env, torch, catalog, after_pip)));
}

Findings check_files(const Environment& env, const State& state, const Torch& torch, Depth depth) {
  const Step& step = *state.current();
  const bool is_own = torch.place == TorchPlace::Own || torch.place == TorchPlace::Linked;
  const Components components = components_of({env, is_own ? std::optional(torch) : std::nullopt, state, step});
  std::vector<Condition> conditions(step.files.size());
  parallel_for(conditions.size(), default_jobs(), [&](size_t i) {
    const FileRecord& file = step.files[i];
    const Component& component = components.of(file.path);
    conditions[i] =
        condition_of({env.root, state.app}, file, {.receipt = component.receipt(file.path)}, component, depth);
  });
  std::map<Condition, Strings> required;
  std::map<Condition, Strings> optional;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const RelPath& path = step.files[i].path;
    const bool is_harmless = conditions[i] == Condition::Missing && components.of(path).handling(path).optional;
    (is_harmless ? optional : required)[conditions[i]].push_back(display_name(path));
  }

  Findings findings;
  // First, since a plain `repair` refuses while there is one.
  if (required.contains(Condition::Changed)) {
    findings.push_back({"file-changed", Severity::Error,
                        list_with_verb(required[Condition::Changed], "has", "have") +
                            " changed since the install; the fix discards the changes",
                        own_command(env, "repair", {"--force"})});
  }
  if (required.contains(Condition::Pips)) {
    findings.push_back(
        {"torch-replaced", Severity::Error,
         fmt::format("torch was reinstalled or upgraded (it is now {}), and NVIDIA's DLLs are back in place of ZLUDA's",
                     torch.build.version),
         own_command(env, "repair")});
  }
  if (required.contains(Condition::Missing)) {
    findings.push_back(
        {"file-missing", Severity::Error,
         list_with_verb(required[Condition::Missing], "is", "are") + " missing, perhaps removed by an antivirus",
         own_command(env, "repair")});
  }
  if (!required.contains(Condition::Pips)) {
    const auto lost = find_lost_original(env, torch, step.build.aliases, "repair");
    for (auto& finding : lost ? Findings{*lost} : check_backups(env, state, torch, components, depth))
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
                                          const std::vector<AliasRule>& aliases, const std::string& next) {
  const auto is_nvidias = [&](const std::string& name) {
    const Path path = locate(torch.lib(), name);
    return is_file(path) && !is_zluda_file(path);
  };
  for (const auto& alias : aliases) {
    if (alias.keep_original_as.empty() || is_nvidias(alias.keep_original_as) || is_nvidias(alias.to)) continue;
    return Finding{"nvrtc-original-lost", Severity::Error,
                   fmt::format("NVIDIA's own {} is gone, and ZLUDA needs it, as {}, to compile kernels", alias.to,
                               alias.keep_original_as),
                   reinstall_torch(env, torch.build).then(own_command(env, next))};
  }
  return std::nullopt;
}

KeptPackages kept_for_undoing(const Environment& env, const State& state) {
  const DiskTree tree({env.root});
  KeptPackages kept;
  for (const auto& step : state.steps) {
    for (const auto& replacement : step.replacements) {
      if (replacement.is_gone(tree)) continue;
      kept.size += replacement.room_taken(tree);
      for (const auto& [name, old_version, new_version] : replacement.packages) {
        if (!old_version.empty()) kept.names.push_back(fmt::format("{} {}", name, old_version));
      }
    }
  }
  return kept;
}

std::optional<Finding> find_damaged_keeping(const Environment& env, const State& state) {
  const DiskTree tree({env.root});
  bool is_next = true;
  for (const auto& step : std::views::reverse(state.steps)) {
    for (const auto& replacement : step.replacements) {
      // An app's older versions are looked at when their turn comes, since there can be hundreds.
      const bool matters = (is_next || !replacement.is_of_app) && !replacement.is_gone(tree);
      const Strings lost = matters ? Undoing(tree, replacement, is_next).lost : Strings();
      is_next = false;
      if (lost.empty()) continue;
      const VersionChange& first = replacement.packages[0];
      return Finding{"backup-damaged", Severity::Error,
                     fmt::format("the kept copy of {} is missing or damaged, so a rollback cannot bring {} back",
                                 join_some(lost), trim(first.name + " " + first.old_version)),
                     own_command(env, "prune", {}, "give up going back with")};
    }
  }
  return std::nullopt;
}

Status read_status(const Environment& env, Depth depth, const Catalog& catalog) {
  Status status{load_state(env.root), find_torch(env), {}};
  const Step* step = status.state.current();
  if (const auto interruption = find_interruption(env)) {
    status.findings = {*interruption};
    return status;
  }
  if (step == nullptr && find_wheel_hook(env)) {
    status.findings = {{"not-installed", Severity::Error,
                        "ZLUDA comes from the package zluda-runtime here, so there is no install of ours to check",
                        own_command(env, "doctor")}};
  } else if (step == nullptr) {
    status.findings = {not_installed(env)};
    if (torch_problem(env, status.torch, catalog.torch_cuda(), "ZLUDA"))
      status.findings[0].remedy = way_to_fitting_torch(env, status.torch, catalog, own_command(env, "install"));
  } else if (const auto problem = find_torch_problem(env, status.torch, *step, catalog)) {
    status.findings = {*problem};
  } else {
    status.findings = check_files(env, status.state, status.torch.value(), depth);
  }
  if (const auto unfinished = find_unfinished_venv(env)) status.findings.push_back(*unfinished);
  if (const auto loss = find_damaged_payload(env, status.state, depth))
    status.findings.insert(status.findings.begin(), *loss);
  return status;
}

}  // namespace zludapack
