#include "report/report.hpp"

namespace zludapack::report {
namespace {

std::string headline(const observe::Observation& seen, const assess::InstallPlan& plan) {
  const Version python = seen.env.python_version.first(2);
  return fmt::format("{}{}{}", seen.app ? seen.app->name() : seen.env.root.display(),
                     python.empty() ? "" : ", with Python " + python.str(),
                     plan.card ? ", on an " + plan.card->label() : "");
}

std::string amount_of(const operations::ListedDownload& listed) {
  if (!listed.to_fetch) return "download of unknown size";
  return *listed.to_fetch == 0
             ? "downloaded already"
             : (listed.is_at_least ? "download more than " : "download ") + format_size(*listed.to_fetch);
}

std::string publisher_of(const std::string& url) {
  const Strings parts = split(url, '/');
  return url_host(url) == "github.com" && parts.size() > 2 ? parts[2] + " on GitHub" : url_host(url);
}

std::string remark_on(const operations::ListedDownload& listed, const torch::TorchSwap& swap) {
  if (listed.kind == operations::ListedDownload::Kind::Sdk || listed.kind == operations::ListedDownload::Kind::Python)
    return ", for this user only";
  if (listed.kind == operations::ListedDownload::Kind::Kernels) return ", from " + publisher_of(listed.download.url);
  for (const auto& old : swap.replaced) {
    if (listed.package == old.name) return fmt::format("; your {} is kept for undoing", old.version);
  }
  return "";
}

struct Wording {
  std::string_view done, planned;
  char sign;
};

Wording wording_of(change::Change::Kind kind) {
  constexpr std::array kWordings{Wording{"Added", "Would add", '+'}, Wording{"Replaced", "Would replace", '~'},
                                 Wording{"Restored", "Would restore", '~'}, Wording{"Removed", "Would remove", '-'}};
  return kWordings.at(static_cast<size_t>(kind));
}

std::string remark_on(const change::Change& change) {
  if (change.is_set_aside) return " (set aside)";
  return change.kept_as.empty() ? "" : fmt::format(" (NVIDIA's kept as {})", change.kept_as);
}

void say_changes(Lines& lines, const std::vector<change::Change>& changes, bool is_dry_run, bool is_verbose) {
  const change::Change& first = changes[0];
  const Wording wording = wording_of(first.kind);
  const std::string_view verb = is_dry_run ? wording.planned : wording.done;
  const auto& [place, noun, lists_names, is_one_file, turns_on] = first.description;
  if (!turns_on.empty() && first.kind != change::Change::Kind::Restore)
    return lines.say("{} {}", is_dry_run ? "Would turn on" : "Turned on", turns_on);
  if (is_one_file) return lines.say("{} {}", verb, first.path.name());
  const bool are_set_aside = std::ranges::all_of(changes, &change::Change::is_set_aside);
  lines.say("{} {} {}{}", verb, count_of(changes.size(), noun), place,
            are_set_aside && !lists_names ? " (set aside until uninstall)" : "");
  if (!lists_names && !is_verbose && !is_dry_run) return;
  for (const auto& change : changes)
    lines.say(" {} {}{}", wording.sign, lists_names ? change.path.name() : change.path.display(), remark_on(change));
}

std::string how_to_start(const operations::InstallResult& result, const components::Step& step) {
  const python::Environment& env = result.seen.env;
  if (!result.launcher && env.is_made_by_us) return "your app with " + env.python.display();
  if (result.launcher && result.seen.app && result.seen.app->script.empty() && !result.seen.app->start_script)
    return fmt::format("it as its README says, in the command window that {} opens", result.launcher->display());
  if (!result.launcher) return step.choices.hook ? "your app as usual" : "your app through your own launcher";
  const auto& app = result.seen.app;
  const bool needs_it = env.is_made_by_us || (app && (app->uv_script || !app->off_card_flags.empty()));
  return fmt::format("{} {}with {}", app ? app->name() : "your app", needs_it ? "" : "as usual, or ",
                     result.launcher->display());
}

}  // namespace

std::string unpinned_in_words(const operations::InstallResult& result) {
  const auto first = std::ranges::find_if(result.downloads, &operations::ListedDownload::is_unpinned);
  if (first == result.downloads.end()) return "";
  return fmt::format("No hash is published for {} of these files, so only the connection to {} vouches for {}.",
                     result.seen.unpinned.size(), url_host(first->download.url),
                     result.seen.unpinned.size() == 1 ? "it" : "them");
}

Lines describe_plan(const operations::InstallResult& result, bool in_columns) {
  Lines lines;
  const assess::InstallPlan& plan = result.assessment.plan;
  const torch::TorchSwap swap = plan.torch_swap.value_or(torch::TorchSwap());
  std::vector<std::pair<std::string, std::string>> rows;
  if (plan.awaits_sdk_file())
    rows.emplace_back("HIP SDK", "unpack your file, for this user only; ZLUDA and kernels are then chosen to fit");
  for (const auto& listed : result.downloads)
    rows.emplace_back(listed.download.label, amount_of(listed) + remark_on(listed, swap));
  for (const auto& extension : swap.extensions)
    rows.emplace_back(extension.name + " " + extension.version, "set aside, as it is built for your old torch");
  const python::Environment& env = result.seen.env;
  if (env.is_planned) rows.emplace_back(env.root.name(), "a new folder in the app's, for its Python and its packages");
  if (plan.packages && !plan.packages->unbuilt.empty())
    rows.emplace_back(join_some(plan.packages->unbuilt),
                      "to be built from source, which is tried before torch's download");
  if (plan.launcher) rows.emplace_back(python::kLauncherName, "one more way to start the app");

  size_t width = 0;
  for (const auto& row : rows) width = std::max(width, row.first.size());
  lines.say("{}", headline(result.seen, plan));
  lines.say("");
  for (const auto& [what, how] : rows)
    lines.say("  {} {}", in_columns ? fmt::format("{:{}} ", what, width) : what + ":", how);
  if (!rows.empty()) lines.say("");
  if (!result.seen.unpinned.empty()) lines.add({unpinned_in_words(result), ""});
  return lines;
}

std::string space_in_words(const std::vector<SpaceNeed>& needs) {
  std::map<std::string, SpaceNeed> drives;
  for (const auto& [folder, bytes] : needs) {
    SpaceNeed& sum = drives[folder.str().find(':') == 1 ? upper(folder.str().substr(0, 2)) : "the disk"];
    sum = {folder, sum.bytes + bytes};
  }
  Strings parts;
  for (const auto& [name, need] : drives) {
    if (need.bytes == 0) continue;
    const uint64_t free = free_space(need.folder);
    parts.push_back(free == UINT64_MAX ? fmt::format("{} of disk space on {}", format_size(need.bytes), name)
                                       : fmt::format("{} of disk space, and {} has {}", format_size(need.bytes), name,
                                                     format_size(free)));
  }
  return parts.empty() ? "" : fmt::format("This needs {}.", join(parts, ". It also needs "));
}

Lines describe_change(const operations::ChangeResult& result, bool is_dry_run, bool is_verbose) {
  Lines lines;
  if (!result.packages.empty())
    lines.say("{} {}", is_dry_run ? "Would change" : "Changed", count_of(result.packages.size(), "package"));
  for (const auto& [name, from, to] : result.packages) {
    if (!from.empty()) lines.say(" - {} {}", name, from);
    if (!to.empty()) lines.say(" + {} {}", name, to);
  }
  std::map<std::pair<std::string, change::Change::Kind>, std::vector<change::Change>> groups;
  for (const auto& change : result.changes) groups[{change.description.place, change.kind}].push_back(change);
  for (const auto& [group, changes] : groups) say_changes(lines, changes, is_dry_run, is_verbose);
  if (is_dry_run) lines.say("This was a dry run: nothing was written.");
  return lines;
}

std::string label_after(const components::Step& step, const std::optional<components::Step>& before) {
  const bool mode_differs = before && before->build && step.build && before->choices.mode != step.choices.mode;
  return step.label() + (mode_differs ? fmt::format(" in {} mode", components::mode_name(step.choices.mode)) : "");
}

Lines last_words(const operations::InstallResult& result, Operation undo) {
  const operations::ChangeResult& change = result.change.value();
  const components::Step& step = change.after.value();
  const Path& root = result.seen.env.root;
  const bool had_packages = !result.assessment.plan.packages;
  Lines lines;
  if (!change.changed) lines.say("{} is already installed{}.", step.label(), had_packages ? "; nothing changed" : "");
  if (result.is_dry_run) return lines;
  if (change.changed) lines.say("Installed {}.", label_after(step, change.before));
  const std::string app = result.seen.app ? result.seen.app->name() : "Your app";
  if (result.start.has_passed()) lines.say("{} is ready: all that it imports at its start has loaded.", app);
  if (result.start.has_failed()) {
    lines.say("{} is installed, but cannot start. To check again: {}", app,
              in_words(to_install(root, {.is_auto = true})));
  } else if (assess::has_error(result.problems)) {
    lines.say("Your app cannot use the GPU yet: do as the warnings say. To check again: {}",
              in_words(to_do({Operation::Doctor, root})));
  } else if (change.changed || !had_packages) {
    lines.say("Start {}.{}", how_to_start(result, step),
              step.build ? " Its first run compiles GPU kernels and can take 30 minutes." : "");
  }
  if (!change.before || !components::is_same_step(*change.before, step) || !change.packages.empty())
    lines.say("To undo: {}", in_words(to_do({undo, root})));
  return lines;
}

Lines last_words(const operations::UpdateResult& result, const python::Environment& env) {
  const auto& [name, present, latest] = result.app;
  if (!result.is_available) return {fmt::format("{} {} is the latest version.", name, present)};
  const std::string next = latest + (result.changes_variant ? " (" + result.variant + ")" : "");
  if (result.is_staged)
    return {fmt::format("{} {} is downloaded. The app's next start or update applies it.", name, next)};
  if (!result.changed) {
    Lines lines{fmt::format("{} {} is available; you have {}.", name, next, present)};
    if (result.size > 0) lines.say("It takes a download of {}.", format_size(result.size));
    return lines;
  }
  Lines lines{fmt::format("Updated {} from {} to {}.", name, present, next)};
  if (result.downloaded > 0) lines.say("Downloaded and verified {}.", format_size(result.downloaded));
  lines.say("To undo: {}", in_words(to_do({Operation::Rollback, env.root})));
  return lines;
}

Lines last_words(const operations::RepairResult& result) {
  if (result.files > 0) return {fmt::format("Put back {} of {}.", count_of(result.files, "file"), result.app)};
  if (!result.app.empty()) return result.downloaded ? Lines() : Lines{"Nothing needed a download."};
  if (result.change.changed) return {fmt::format("Repaired {}.", result.change.after.value().label())};
  if (assess::has_error(result.problems)) return {"There was nothing that zludapack can repair."};
  return {result.has_recovered ? "Nothing else needed repair." : "Nothing needed repair."};
}

std::optional<std::string> torch_left_in(const python::Environment& env) {
  const auto torch = python::own_torch(env);
  if (!torch || torch->installer != "zludapack" || env.is_shipped_app()) return std::nullopt;
  return fmt::format("torch {} stays in {}, since what it replaced is no longer kept.", torch->build.version,
                     env.root.display());
}

Lines last_words_of_uninstall(const operations::ChangeResult& result, const python::Environment& env, bool is_dry_run) {
  Lines lines;
  if (!result.before && !result.has_removed_venv) lines.say("Nothing is installed in {}.", env.root.display());
  if (result.before && !is_dry_run) lines.say("Uninstalled {}.", result.before->label());
  if (result.has_removed_venv) {
    lines.say("{} the venv {}.", is_dry_run ? "Would remove" : "Removed", env.root.display());
  } else if (env.is_made_by_us) {
    lines.say("The venv {} stays, with the app's packages.", env.root.display());
    const Request removal{.operation = Operation::Uninstall, .environment = env.root, .removes_venv = true};
    lines.say("To remove it and keep your own files: {}", in_words(to_do(removal)));
  }
  return lines;
}

Lines last_words_of_prune(const observe::KeptPackages& kept, const python::Environment& env, bool is_dry_run) {
  if (kept.names.empty()) return {fmt::format("Nothing is kept for undoing in {}.", env.root.display())};
  return {fmt::format("{} {} ({}).", is_dry_run ? "Would delete" : "Deleted", join_some(kept.names),
                      format_size(kept.size))};
}

}  // namespace zludapack::report
