#include "cli/install_report.hpp"

#include "components/aliases.hpp"
#include "components/gpu_json.hpp"
#include "components/hook.hpp"
#include "components/import_site.hpp"
#include "components/launcher.hpp"
#include "components/zluda.hpp"

namespace zludapack {
namespace {

struct Wording {
  std::string_view json, done, planned;
  char sign;
};

Wording wording_of(Change::Kind kind) {
  constexpr std::array kWordings{
      Wording{"add", "Added", "Would add", '+'}, Wording{"replace", "Replaced", "Would replace", '~'},
      Wording{"restore", "Restored", "Would restore", '~'}, Wording{"remove", "Removed", "Would remove", '-'}};
  return kWordings.at(static_cast<size_t>(kind));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// Where a component's files are, as a user thinks of it.
std::string area_of(const Change& change) {
  if (change.component == AliasComponent::kName) return "in " + change.path.parent().value().display();
  if (change.component == ZludaComponent::kName) return "in zluda";
  if (change.component == LauncherComponent::kName) return "in the app's folder";
  return change.component == HookComponent::kName ? "of the start-up hook" : "of Python's settings";
}

std::string remark_on(const Change& change) {
  if (change.is_set_aside) return " (set aside)";
  return change.kept_as.empty() ? "" : fmt::format(" (NVIDIA's kept as {})", change.kept_as);
}

void say_changes(Reply& reply, const std::vector<Change>& changes, bool is_dry_run, bool is_verbose) {
  const Change& first = changes[0];
  const Wording wording = wording_of(first.kind);
  const bool is_torchs = first.component == AliasComponent::kName;
  const bool is_pth = first.component == ImportSiteComponent::kName;
  if (is_pth && first.kind != Change::Kind::Restore) {
    return reply.say("{} `import site` in {}, so that the hook can run", is_dry_run ? "Would turn on" : "Turned on",
                     first.path.name());
  }
  if (first.component == LauncherComponent::kName)
    return reply.say("{} {}", is_dry_run ? wording.planned : wording.done, kLauncherName);
  const bool are_set_aside = std::ranges::all_of(changes, &Change::is_set_aside);
  reply.say("{} {} {}{}", is_dry_run ? wording.planned : wording.done,
            count_of(changes.size(), is_torchs ? "DLL" : "file"), area_of(first),
            are_set_aside && !is_torchs ? " (set aside until uninstall)" : "");
  if (!is_torchs && !is_pth && !is_verbose && !is_dry_run) return;
  for (const auto& change : changes)
    reply.say(" {} {}{}", wording.sign, is_torchs ? change.path.name() : change.path.display(), remark_on(change));
}

void say_packages(Reply& reply, const std::vector<VersionChange>& packages, bool is_dry_run) {
  reply.json["packages"] = Json::array();
  if (!packages.empty())
    reply.say("{} {}", is_dry_run ? "Would change" : "Changed", count_of(packages.size(), "package"));
  for (const auto& [name, from, to] : packages) {
    reply.json["packages"].push_back({{"name", name}, {"from", text_or_null(from)}, {"to", text_or_null(to)}});
    if (!from.empty()) reply.say(" - {} {}", name, from);
    if (!to.empty()) reply.say(" + {} {}", name, to);
  }
}

}  // namespace

void WorkspaceOptions::declare(Flags& flags) {
  environment.declare(flags);
  flags.toggle("--dry-run", dry_run, "Show what would change, and write nothing");
  flags.toggle("--force", force, "Discard files that you changed, and go on without a damaged backup");
}

Workspace WorkspaceOptions::open(Reporter& reporter) const {
  return {real_disk(), environment.find(), {dry_run, force}, reporter};
}

Json installed_json(const Step* step) {
  if (step == nullptr) return {};
  const Choices& choices = step->choices;
  return {{"release", step->build.release},
          {"rocm", step->build.rocm},
          {"sha256", or_null(step->build.sha256)},
          {"mode", mode_name(choices.mode)},
          {"hook", choices.hook},
          {"adapt", text_or_null(choices.adapt)},
          {"hip_path", text_or_null(choices.hip_path)},
          {"gpu", gpu_json(choices.gpu)},
          {"rocblas", text_or_null(choices.rocblas)},
          {"launcher", step->find(launcher_path()) != nullptr}};
}

Reply describe_change(const ChangeResult& result, const Workspace& workspace, const OutputOptions& output) {
  const ChangeOptions& options = workspace.options();
  Reply reply;
  reply.json = {{"environment", workspace.env().root.display()},
                {"dry_run", options.dry_run},
                {"changed", result.changed},
                {"installed", installed_json(result.after ? &*result.after : nullptr)},
                {"changes", Json::array()},
                {"saved", Json::array()}};
  say_packages(reply, result.packages, options.dry_run);
  std::map<std::pair<std::string, Change::Kind>, std::vector<Change>> groups;
  for (const auto& change : result.changes) {
    reply.json["changes"].push_back({{"action", wording_of(change.kind).json}, {"path", change.path}});
    groups[{area_of(change), change.kind}].push_back(change);
  }
  for (const auto& [group, changes] : groups) say_changes(reply, changes, options.dry_run, output.verbose);
  if (result.before && !result.after && workspace.env().is_made_by_us)
    reply.say("The venv {} stays, with the app's packages. You may delete that folder.",
              workspace.env().root.display());
  if (options.dry_run) reply.say("This was a dry run: nothing was written.");
  return reply;
}

std::string label_after(const Step& step, const std::optional<Step>& before) {
  const bool mode_differs = before && before->choices.mode != step.choices.mode;
  return step.build.label() + (mode_differs ? fmt::format(" in {} mode", mode_name(step.choices.mode)) : "");
}

}  // namespace zludapack
